// Package service is summaryd as a library: open a data directory, then serve it on a listener or
// call it from within the process.
package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/test/bufconn"

	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/feeds"
	"github.com/summaryd/summaryd/service/internal/jetstream"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

// DefaultMaxCells is the limit on one summary's cells where Config sets none.
const DefaultMaxCells = 5_000_000

const (
	// stopGrace is how long Close lets running calls finish.
	stopGrace = 2 * time.Second
	pipeBytes = 1 << 20
)

// Config says where a service keeps its data, and how much.
type Config struct {
	// DataDir is the data directory. It is made if it is missing.
	DataDir string
	// InMemory keeps nothing on disk, in place of DataDir.
	InMemory bool
	// MaxCells is the most cells that one summary may hold in memory. Cells of time buckets go to disk,
	// so it does not cap their history. 0 means DefaultMaxCells.
	MaxCells int
	// MaxMemory is the most bytes that the cells in memory may take together. The budgets of requests
	// and reads follow from it. 0 means no limit.
	MaxMemory int64
	// Peers are the other nodes, each as HOST:PORT. The list may include this node.
	Peers []string
	// PeerDNS is a NAME:PORT that stands for all its addresses. It needs ClusterSize.
	PeerDNS string
	// ClusterSize is how many nodes a cluster read must find, this one included. 0 means any number.
	ClusterSize int
	// NATS, if set, keeps the summaries in JetStream, in place of the data directory and peers.
	NATS *NATSConfig
	// Sync, if it has upstreams, pushes the summaries to other nodes.
	Sync SyncConfig
	// NodeName is shown beside the origins that this node writes. Empty means the host's name.
	NodeName string
	// TokenFile, if set, has lines of "ROLE TOKEN", where ROLE is read, write or admin. Every call but a
	// health check, on Dial's connections too, then needs the metadata "authorization: Bearer TOKEN".
	TokenFile string
	// PeerTokenFile holds the token with which this node calls the others. It needs the role read at a peer,
	// write at an upstream, or admin on NATS. Without PeerTLS it is sent only over loopback.
	PeerTokenFile string
	// PeerTLS, if set, secures the calls to other nodes.
	PeerTLS *tls.Config
	// FeedFile, if set, defines feeds in YAML. Their summaries are made if they are missing.
	FeedFile string
	// Logger takes the service's logs. Nil discards them.
	Logger *slog.Logger
}

// Service is a running summaryd. Its methods may be called concurrently.
type Service struct {
	catalog *catalog.Catalog
	backend backend
	source  *upstream.Source
	// stream is nil unless the node is on NATS.
	stream    *jetstream.Node
	advertise string
	server    *grpc.Server
	calls     interceptor
	health    *health.Server
	meters    *meters
	// pipe takes the connections that Dial makes.
	pipe  *bufconn.Listener
	feeds *feeds.Feeds

	// reloading guards config, which names the files that a reload reads.
	reloading sync.Mutex
	config    *Config
	secrets   *atomic.Pointer[secrets]
}

// Open loads the data and starts the service. It listens nowhere until Serve is called. It waits a minute at most for NATS.
func Open(config Config) (*Service, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return OpenContext(ctx, config)
}

// OpenContext is Open, but waits for NATS until the context ends.
func OpenContext(ctx context.Context, config Config) (*Service, error) {
	if config.MaxCells < 0 || config.MaxMemory < 0 {
		return nil, fmt.Errorf("the limits on cells (%d) and memory (%d) must not be negative", config.MaxCells, config.MaxMemory)
	}
	if err := config.CheckSync(); err != nil {
		return nil, err
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	meters := newMeters(config)
	guard, err := newGuard(config, meters)
	if err != nil {
		return nil, err
	}
	store, err := openStore(config)
	if err != nil {
		return nil, err
	}
	if !config.InMemory {
		keepPrivate(config.DataDir, logger)
	}
	checks := health.NewServer()
	summaries, err := catalog.Open(config.withSync(catalog.Config{
		Store: store, MaxCells: cmp.Or(config.MaxCells, DefaultMaxCells), MaxMemory: config.MaxMemory, Logger: logger, Clock: clock.System,
		OnHalt: checks.Shutdown, OnCommit: func(took time.Duration) { meters.commitSeconds.Observe(took.Seconds()) },
	}))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", config.DataDir, err)
	}
	s := &Service{catalog: summaries, health: checks, meters: meters, pipe: bufconn.Listen(pipeBytes), config: &config, secrets: guard.secrets}
	if err := s.openSync(config.Sync, guard, logger); err != nil {
		return nil, errors.Join(err, summaries.Close())
	}
	if err := s.openBackend(ctx, config, guard, logger); err != nil {
		s.source.Close()
		return nil, errors.Join(err, summaries.Close())
	}
	s.source.Start()
	s.feeds = feeds.New(meteredBackend{s.backend, meters}, config.MaxMemory, logger)
	s.calls = newInterceptor(config.MaxMemory, logger, meters)
	s.server = s.newServer(guard, s.calls)
	go func() { _ = s.server.Serve(s.pipe) }() // Only Close ends it.
	if err := s.loadFeeds(context.Background()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Service) openBackend(ctx context.Context, config Config, guard guard, logger *slog.Logger) (err error) {
	peers := cluster.Config{
		NodeID: s.catalog.NodeID(), Clock: s.catalog.Clock, Accept: s.catalog.CheckSnapshot, DialOptions: guard.peers,
		Peers: config.Peers, DNS: config.PeerDNS, Lookup: net.DefaultResolver.LookupHost, Size: config.ClusterSize,
	}
	if config.NATS == nil {
		s.backend, err = cluster.NewLocal(peers, s.catalog, s.source)
		return err
	}
	if err := s.openJetStream(ctx, config, peers, logger); err != nil {
		return err
	}
	s.backend = s.stream
	s.stream.Start(ctx)
	return nil
}

// Serve answers gRPC calls on a listener until Close, and then returns nil. For TLS, give it one from
// tls.NewListener, with "h2" in NextProtos.
func (s *Service) Serve(listener net.Listener) error {
	if s.stream != nil {
		if err := s.announce(listener.Addr()); err != nil {
			return errors.Join(err, listener.Close())
		}
	}
	if err := s.server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Dial returns a connection to the service that uses no network. The caller closes it.
func (s *Service) Dial() (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///summaryd",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)))
}

// Close gives running calls a moment to finish, ends the rest, pushes what its upstreams lack, and
// writes a checkpoint.
func (s *Service) Close() error {
	s.health.Shutdown()
	// Streams that clients hold open would keep a graceful stop waiting for ever.
	timer := time.AfterFunc(stopGrace, s.server.Stop)
	defer timer.Stop()
	s.server.GracefulStop()
	drained := s.source.Drain()
	s.source.Close()
	s.backend.Close()
	return errors.Join(drained, s.catalog.Close())
}
