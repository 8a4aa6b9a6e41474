package jetstream

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
)

const (
	storeBytes = 10 << 20
	// batchRows take 400 kB.
	batchRows = 50_000
)

func smallStore(options *server.Options) {
	options.JetStreamMaxStore, options.JetStreamMaxMemory = storeBytes, storeBytes
}

// smallStores has each way in which room can be limited.
var smallStores = map[string]func(*testing.T) Config{
	"a server's limit": func(t *testing.T) Config { return configFor(natstest.StartSingle(t, smallStore), 4) },
	"an account's limit": func(t *testing.T) Config {
		const account = "accounts { A { jetstream { max_file: 10MB }, users: [{user: u}] } }, no_auth_user: u"
		return configFor(natstest.StartSingle(t, natstest.Configured(t, account)), 4)
	},
	"the streams' limits": func(t *testing.T) Config {
		config := configFor(natstest.StartSingle(t), 2)
		config.MaxBytes = storeBytes + 1<<20
		return config
	},
	"a cluster's limit": func(t *testing.T) Config {
		nats := natstest.Start(t, smallStore, natstest.Monitored)
		config := configFor(nats, 2)
		config.Server.Monitors = nats.Monitors()
		return config
	},
}

// fill adds rows of an hour ago until the store is full, and returns how many it took.
func (n testNode) fill(name string) (rows int) {
	n.t.Helper()
	batch := values(batchRows)
	batch.TimesUnixMs = slices.Repeat([]int64{time.Now().Add(-time.Hour).UnixMilli()}, batchRows)
	for id := range 2 * storeBytes / (8 * batchRows) {
		err := n.tryAdd(name, id, batch)
		if isFull(err) {
			return rows
		}
		must(n.t, err)
		rows += batchRows
	}
	n.t.Fatal("the store never fills")
	return 0
}

// TestAFullStore mostly waits, so its parts run at once however few cores there are.
func TestAFullStore(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves over 100 MB")
	}
	t.Parallel()
	var running sync.WaitGroup
	defer running.Wait()
	for name, configure := range smallStores {
		running.Go(func() { t.Run(name, func(t *testing.T) { testFullStore(t, configure(t)) }) })
	}
}

func testFullStore(t *testing.T, config Config) {
	config.Tuning.WatchEvery = 100 * time.Millisecond
	n, ctx, batches := start(t, config), t.Context(), 0
	add := func() error {
		err := n.tryAdd("small", batches, values(batchRows))
		if err == nil {
			batches++
		}
		return err
	}
	// A small summary takes more rows than the store could hold. Only a replica that is slow to purge may hold one up.
	n.create("small", "stats{}")
	for batches*8*batchRows < storeBytes*5/4 {
		if config.Replicas > 1 {
			eventually(t, add)
		} else {
			must(t, add())
		}
	}

	n.create("deleted", "exact{}")
	n.wantCount("deleted", n.fill("deleted"))
	must(t, n.whileUnavailable(func() error { return n.Delete(ctx, "deleted") }))
	eventually(t, add)

	n.create("expired", "exact{} bucket{seconds:60}")
	n.fill("expired")
	retain := &summaryv1.AlterSummaryRequest_Retain{Retain: durationpb.New(time.Minute)}
	must(t, n.whileUnavailable(func() error {
		_, err := n.Alter(ctx, &summaryv1.AlterSummaryRequest{Name: "expired", Retention: retain, Confirm: true})
		return err
	}))
	eventually(t, add)

	n.Close()
	fresh := start(t, config)
	fresh.wantCount("small", batches*batchRows)
	fresh.wantCount("expired", 0)
}

func TestCheckpointsKeepStreamsWithinTheAccountsLimit(t *testing.T) {
	t.Parallel()
	n := start(t, smallStores["an account's limit"](t))
	if all := 3 * n.partitions[0].interval() * int64(n.PartitionCount()); all > storeBytes/2 {
		t.Errorf("the streams may take %d of %d bytes", all, storeBytes)
	}
}
