package jetstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	formatVersion = 2

	defaultPartitions = 16
	maxPartitions     = 1024
	defaultReplicas   = 3

	sharedBucket  = "summaryd"
	rosterBucket  = "summaryd-roster"
	objectsBucket = "summaryd"
	settingsKey   = "settings"
	// incarnationKey is in the metadata of each partition's stream.
	incarnationKey = "summaryd.incarnation"

	// callLimit bounds one request to JetStream, which does not answer at all while it elects a leader.
	callLimit = 3 * time.Second
	// setUpLimit leaves time for NATS servers that are starting too.
	setUpLimit = 30 * time.Second
)

// Server says how to reach NATS.
type Server struct {
	URLs []string
	// CredentialsFile holds a user's JWT and seed.
	CredentialsFile string
	TLS             *tls.Config
}

// account is the cluster's streams and stores.
type account struct {
	conn          *nats.Conn
	api           js.JetStream
	settings      *storev1.ClusterSettings
	shared, nodes bucket
	objects       js.ObjectStore
}

// refusal is a failure to set up that trying again will not mend.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func openAccount(config Config) (*account, error) {
	if config.PartitionCount < 0 || config.PartitionCount > maxPartitions || config.Replicas < 0 || config.Replicas > 5 {
		return nil, fmt.Errorf("a cluster has 1 to %d partitions and 1 to 5 replicas", maxPartitions)
	}
	conn, err := connect(config.Server)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	a := &account{conn: conn}
	if a.api, err = js.New(conn, js.WithDefaultTimeout(callLimit)); err == nil {
		err = a.setUpPatiently(config)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("join the cluster on JetStream: %w", err)
	}
	return a, nil
}

func connect(server Server) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name("summaryd"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.PingInterval(5 * time.Second),
		// An update that was reported as failed must not be sent later from a buffer.
		nats.ReconnectBufSize(-1),
	}
	if server.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(server.CredentialsFile))
	}
	if server.TLS != nil {
		options = append(options, nats.Secure(server.TLS))
	}
	return nats.Connect(strings.Join(server.URLs, ","), options...)
}

func (a *account) setUpPatiently(config Config) error {
	for deadline := time.Now().Add(setUpLimit); ; time.Sleep(200 * time.Millisecond) {
		err := a.setUp(context.Background(), config)
		if _, final := errors.AsType[refusal](err); err == nil || final || time.Now().After(deadline) {
			return err
		}
	}
}

// setUp may run on many nodes at once, and again after any of its steps.
func (a *account) setUp(ctx context.Context, config Config) (err error) {
	replicas := cmp.Or(config.Replicas, defaultReplicas)
	if a.shared, err = openBucket(ctx, a.api, js.KeyValueConfig{Bucket: sharedBucket, Replicas: replicas}); err != nil {
		if replicas > 1 && a.conn.ConnectedClusterName() == "" && a.conn.IsConnected() {
			return refusal{fmt.Errorf("%w; a single NATS server needs --replicas 1", err)}
		}
		return err
	}
	revision, err := a.agreeOnSettings(ctx, config)
	if err != nil {
		return err
	}
	replicas = int(a.settings.GetReplicas())
	if a.nodes, err = openBucket(ctx, a.api, js.KeyValueConfig{Bucket: rosterBucket, Replicas: replicas, TTL: rosterKeptFor}); err != nil {
		return err
	}
	if err := a.openObjects(ctx, replicas); err != nil {
		return err
	}
	if a.settings.GetFormat() != formatVersion {
		if err := a.upgrade(ctx, revision); err != nil {
			return err
		}
		return a.setUp(ctx, config)
	}
	if a.settings.GetComplete() {
		return nil
	}
	for number := range a.settings.GetPartitions() {
		if _, err := a.api.CreateStream(ctx, a.streamConfig(number)); err != nil {
			return err
		}
	}
	a.settings.Complete = true
	return a.shared.replace(ctx, settingsKey, a.settings, revision)
}

// upgrade raises the format's version. What is stored stays as it is, since this program reads it, but
// an older node would admit the new records by other rules.
func (a *account) upgrade(ctx context.Context, revision uint64) error {
	keys, err := a.nodes.keys(ctx, rosterPrefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		var entry storev1.RosterEntry
		if _, err := a.nodes.get(ctx, rosterPrefix+"."+key, &entry); err != nil {
			return err
		}
		if entry.GetAddress() != "" {
			return fmt.Errorf("the node at %s runs an older release, or did a minute ago; stop all of those, then start this one", entry.GetAddress())
		}
	}
	a.settings.Format = formatVersion
	return a.shared.replace(ctx, settingsKey, a.settings, revision)
}

func (a *account) agreeOnSettings(ctx context.Context, config Config) (revision uint64, err error) {
	a.settings = &storev1.ClusterSettings{}
	if revision, err = a.shared.get(ctx, settingsKey, a.settings); err != nil {
		return 0, err
	}
	if revision == 0 {
		err := a.shared.replace(ctx, settingsKey, &storev1.ClusterSettings{
			Format: formatVersion, Incarnation: rand.Uint64(), Partitions: uint32(cmp.Or(config.PartitionCount, defaultPartitions)),
			Replicas: uint32(cmp.Or(config.Replicas, defaultReplicas)), MaxCells: uint64(cmp.Or(config.MaxCells, config.DefaultMaxCells)),
		}, 0)
		if err != nil {
			return 0, err
		}
		return a.agreeOnSettings(ctx, config)
	}
	if format := a.settings.GetFormat(); format == 0 || format > formatVersion {
		return 0, refusal{fmt.Errorf("its data has format version %d, and this summaryd reads up to version %d; upgrade summaryd", format, formatVersion)}
	}
	for _, setting := range []struct {
		flag         string
		given, fixed int
	}{
		{"--partition-count", config.PartitionCount, int(a.settings.GetPartitions())},
		{"--replicas", config.Replicas, int(a.settings.GetReplicas())},
		{"--max-cells", config.MaxCells, int(a.settings.GetMaxCells())},
	} {
		if setting.given != 0 && setting.given != setting.fixed {
			return 0, refusal{fmt.Errorf("%s is %d, but its first node fixed it at %d; give that, or leave it out", setting.flag, setting.given, setting.fixed)}
		}
	}
	return revision, nil
}

func streamName(partition uint32) string { return fmt.Sprint("summaryd-partition-", partition) }

func subject(partition uint32) string { return fmt.Sprint("summaryd.partition.", partition) }

func (a *account) incarnation() string { return strconv.FormatUint(a.settings.GetIncarnation(), 16) }

// checkCaller refuses a node of another cluster, whose roster may still have this node's address.
func (a *account) checkCaller(incarnation uint64) error {
	if incarnation != a.settings.GetIncarnation() {
		return fault.New(fault.PeerUnreachable, "the node at that address belongs to another cluster")
	}
	return nil
}

func (a *account) streamConfig(partition uint32) js.StreamConfig {
	return js.StreamConfig{
		Name: streamName(partition), Subjects: []string{subject(partition)}, Replicas: int(a.settings.GetReplicas()),
		Storage: js.FileStorage, Discard: js.DiscardNew, DenyDelete: true, Metadata: map[string]string{incarnationKey: a.incarnation()},
	}
}

// stream returns a partition's stream, with its state as its leader has it now.
func (a *account) stream(ctx context.Context, partition uint32) (js.Stream, error) {
	stream, err := ledStream(ctx, a.api, streamName(partition))
	if errors.Is(err, js.ErrStreamNotFound) || (err == nil && stream.CachedInfo().Config.Metadata[incarnationKey] != a.incarnation()) {
		return nil, fault.New(fault.DataLoss, "the stream of partition %d has been deleted; restore it from a backup of JetStream", partition)
	}
	return stream, err
}
