package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/jetstream"
)

// NATSConfig makes a node keep its summaries in NATS JetStream, with all others that use the account.
type NATSConfig struct {
	// URLs name servers of the NATS cluster.
	URLs []string
	// CredentialsFile is the path of a NATS user's JWT and seed.
	CredentialsFile string
	// TLS, if set, secures the connection to NATS.
	TLS *tls.Config
	// Monitors are the URLs of all servers' monitoring ports, where the node checks that they sync each write.
	Monitors []string
	// Unverified lets it start with no Monitors, although a power cut may then lose acknowledged rows.
	Unverified bool
	// MaxBytes, unless 0, is what one copy of all streams may take. Some accounts require it.
	MaxBytes int64
	// PartitionCount and Replicas, like Config.MaxCells, are fixed by the first node to start. 0 means
	// the cluster's, or for that node 16 and 3.
	PartitionCount, Replicas int
	// Partitions are those that this node reads. Nil means all.
	Partitions []int
	// Advertise is the HOST:PORT at which the other nodes reach this one. Empty means the address of the
	// listener that Serve is given.
	Advertise string
}

func (s *Service) openJetStream(ctx context.Context, config Config, peers cluster.Config, logger *slog.Logger) (err error) {
	if len(config.Peers) > 0 || config.PeerDNS != "" || config.ClusterSize != 0 {
		return errors.New("nodes on NATS find each other there; give no peers")
	}
	if held := len(s.catalog.Names()); held > 0 {
		return fmt.Errorf("%s holds %d summaries of its own, which a node on NATS would hide; "+
			"serialize them, start with a new data directory, and merge them in", config.DataDir, held)
	}
	nats := config.NATS
	for i, address := range nats.URLs {
		if !isWellFormed(address) {
			return fmt.Errorf("NATS URL number %d is not of the form nats://[USER:PASSWORD@]HOST:PORT; percent-encode any punctuation in a password", i+1)
		}
	}
	if len(nats.Monitors) == 0 && !nats.Unverified {
		return errors.New("NATS loses acknowledged rows in a power cut unless each server has `sync_interval: always`; " +
			"give their monitoring ports with --nats-monitor to have that checked, or start with --nats-unverified")
	}
	if nats.MaxBytes < 0 {
		return fmt.Errorf("the size of the streams (%d) must not be negative", nats.MaxBytes)
	}
	s.advertise = nats.Advertise
	s.stream, err = jetstream.Open(ctx, jetstream.Config{
		Server:         jetstream.Server{URLs: nats.URLs, CredentialsFile: nats.CredentialsFile, TLS: nats.TLS, Monitors: nats.Monitors},
		PartitionCount: nats.PartitionCount, Replicas: nats.Replicas, MaxCells: config.MaxCells, DefaultMaxCells: DefaultMaxCells,
		Partitions: nats.Partitions, MaxBytes: nats.MaxBytes, MaxMemory: config.MaxMemory, Peers: peers, Logger: logger, Tuning: jetstream.DefaultTuning,
	})
	return err
}

// isWellFormed is false for a NATS URL that the client would quote in an error, password and all, or
// in which it would take part of the password for the host.
func isWellFormed(address string) bool {
	if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
		address = "nats://" + address
	}
	parsed, err := url.Parse(address)
	return err == nil && !strings.Contains(address, ",") && !strings.Contains(parsed.Opaque+parsed.Path+parsed.RawQuery+parsed.Fragment, "@")
}

// announce tells the other nodes on NATS where this one listens.
func (s *Service) announce(listening net.Addr) error {
	if s.advertise != "" {
		return s.stream.Announce(s.advertise)
	}
	if tcp, isTCP := listening.(*net.TCPAddr); !isTCP || tcp.IP.IsUnspecified() {
		return fmt.Errorf("other nodes cannot reach this one at %s; say where they can with --advertise", listening)
	}
	return s.stream.Announce(listening.String())
}
