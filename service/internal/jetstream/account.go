package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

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

	restoreAdvice = "restore a backup, and merge its summaries into a new NATS account"
)

// account is the cluster's streams and stores.
type account struct {
	// conn takes the requests. Bulk takes the streams' messages and the objects, so that no request waits behind those.
	conn, bulk   *nats.Conn
	api, bulkAPI js.JetStream
	// inFlight holds sharedBytes.
	inFlight      *semaphore.Weighted
	monitors      monitors
	settings      *storev1.ClusterSettings
	shared, nodes bucket
	objects       js.ObjectStore
	room          room
}

// open may be called again after it has failed.
func (a *account) open(ctx context.Context, config Config) (err error) {
	if a.conn == nil {
		if a.conn, err = connect(config, "requests", requestPings); err != nil {
			return err
		}
	}
	if a.bulk == nil {
		if a.bulk, err = connect(config, "bulk", bulkPings); err != nil {
			return err
		}
	}
	if a.api, err = js.New(a.conn, js.WithDefaultTimeout(callLimit)); err != nil {
		return err
	}
	if a.bulkAPI, err = js.New(a.bulk, js.WithDefaultTimeout(transferStall)); err != nil {
		return err
	}
	if !a.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	if err := checkVersion(a.conn.ConnectedServerVersion()); err != nil {
		return err
	}
	if err := a.monitors.verify(ctx, a.conn.ConnectedServerId()); err != nil {
		return err
	}
	return a.setUp(ctx, config)
}

func (a *account) disconnect() {
	a.conn.Close()
	a.bulk.Close()
	a.monitors.client.CloseIdleConnections()
}

// setUp may run on many nodes at once, and again after any of its steps.
func (a *account) setUp(ctx context.Context, config Config) (err error) {
	replicas, total := cmp.Or(config.Replicas, defaultReplicas), maxBytes(config.MaxBytes)
	if err := total.check(uint32(max(config.PartitionCount, 1))); err != nil {
		return err
	}
	if a.shared, err = openBucket(ctx, a.api, js.KeyValueConfig{Bucket: sharedBucket, Replicas: replicas, MaxBytes: total.shared()}); err != nil {
		return err
	}
	revision, err := a.agreeOnSettings(ctx, config)
	if err != nil {
		return err
	}
	if err := total.check(a.settings.GetPartitions()); err != nil {
		return err
	}
	replicas = int(a.settings.GetReplicas())
	roster := js.KeyValueConfig{Bucket: rosterBucket, Replicas: replicas, TTL: rosterKeptFor, MaxBytes: total.roster()}
	if a.nodes, err = openBucket(ctx, a.api, roster); err != nil {
		return err
	}
	if err := a.openObjects(ctx, replicas, total.objects()); err != nil {
		return err
	}
	if a.settings.GetFormat() != formatVersion {
		if err := a.upgrade(ctx, revision); err != nil {
			return err
		}
		return a.setUp(ctx, config)
	}
	if a.settings.GetComplete() {
		return a.grow(ctx, total)
	}
	for number := range a.settings.GetPartitions() {
		// One that an earlier start made, with another size, grows below.
		if _, err := a.api.CreateStream(ctx, a.streamConfig(number, total)); err != nil && !errors.Is(err, js.ErrStreamNameAlreadyInUse) {
			return err
		}
	}
	if err := a.fillReserve(ctx, 0); err != nil && !isFull(err) {
		return err
	}
	a.settings.Complete = true
	if err := a.shared.replace(ctx, settingsKey, a.settings, revision); err != nil {
		return err
	}
	return a.grow(ctx, total)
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
	if err := a.fillReserve(ctx, 0); err != nil && !isFull(err) {
		return err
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

func (a *account) streamConfig(partition uint32, total maxBytes) js.StreamConfig {
	return js.StreamConfig{
		Name: streamName(partition), Subjects: []string{subject(partition)}, Replicas: int(a.settings.GetReplicas()),
		Storage: js.FileStorage, Discard: js.DiscardNew, DenyDelete: true, Metadata: map[string]string{incarnationKey: a.incarnation()},
		MaxBytes: total.partition(a.settings.GetPartitions()),
	}
}

// stream returns a partition's stream, with its state as its leader has it now.
func (a *account) stream(ctx context.Context, partition uint32) (js.Stream, error) {
	stream, err := ledStream(ctx, a.api, streamName(partition))
	if errors.Is(err, js.ErrStreamNotFound) || (err == nil && stream.CachedInfo().Config.Metadata[incarnationKey] != a.incarnation()) {
		return nil, fault.New(fault.DataLoss, "the stream of partition %d has been deleted; %s", partition, restoreAdvice)
	}
	return stream, err
}
