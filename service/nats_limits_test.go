package service_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// fillWith sends batches until one is refused. One that gets no answer is sent again.
func (n *node) fillWith(name string, batch *summaryv1.Batch) (err error) {
	for id, tries := 0, 0; tries < 1000; tries++ {
		_, err = n.Update(n.t.Context(), &summaryv1.UpdateRequest{Name: name, RequestId: fmt.Sprint(id), Batch: batch})
		if err == nil {
			id++
		} else if status.Code(err) != codes.Unavailable {
			break
		}
	}
	return err
}

func (n *node) takesRows() bool {
	return errorOf(n.tryUpdate("later", "spec{stats{}} batch{rows:1}")) == nil
}

func TestADeleteAtOneNodeFreesAFullStoreForAll(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t, func(options *server.Options) { options.JetStreamMaxStore, options.JetStreamMaxMemory = 6<<20, 1<<20 })
	low, high := joinNATS(t, nats, 0), joinNATS(t, nats, 1)
	low.create("s", "exact{}")
	wantFault(t, low.fillWith("s", &summaryv1.Batch{Values: counting(0, 20_000)}), fault.StoreFull, "delete summaries")
	eventually(t, "the summary is deleted", func() bool {
		_, err := high.DeleteSummary(t.Context(), &summaryv1.DeleteSummaryRequest{Name: "s"})
		return status.Code(err) == codes.NotFound
	})
	eventually(t, "both take rows", func() bool { return low.takesRows() && high.takesRows() })
}

func TestWritesResumeOnNATSOnceMemoryIsFreed(t *testing.T) {
	t.Parallel()
	const rows = 10_000
	config := natsConfig(natstest.StartSingle(t), nil)
	config.MaxMemory = 64 << 10
	n := startWith(t, config)
	for _, way := range []struct {
		name, retain string
		age          time.Duration
		free         func(name string)
	}{
		// These rows expire in a moment, when no write can tell the partitions the time.
		{"expired", "retain{seconds:3600}", time.Hour - 2*time.Second, func(string) {}},
		{"deleted", "", time.Hour, n.delete},
		{"altered", "", time.Hour, func(name string) {
			must(t, errorOf(n.AlterSummary(t.Context(), parse[summaryv1.AlterSummaryRequest](t, fmt.Sprintf("name:%q retain{seconds:60} confirm:true", name)))))
		}},
		{"erased", "", time.Hour, func(name string) {
			must(t, errorOf(n.EraseCells(t.Context(), parse[summaryv1.EraseCellsRequest](t, fmt.Sprintf("name:%q from{seconds:60}", name)))))
		}},
	} {
		n.create(way.name, "exact{} bucket{seconds:1} "+way.retain)
		var err error
		// One batch fills the memory. It is sent again if its rows have expired before the next call.
		for err == nil {
			times := slices.Repeat([]int64{time.Now().Add(-way.age).UnixMilli()}, rows)
			must(t, errorOf(n.Update(t.Context(), &summaryv1.UpdateRequest{Name: way.name, Batch: &summaryv1.Batch{Values: counting(0, rows), TimesUnixMs: times}})))
			_, err = n.tryUpdate(way.name, "batch{values:1}")
		}
		wantFault(t, err, fault.LimitExceeded, "memory budget")
		way.free(way.name)
		eventually(t, "rows are taken once the others are "+way.name, n.takesRows)
	}
}

func TestAStreamWithRequestIDsStopsAtARefusalOnNATS(t *testing.T) {
	t.Parallel()
	const batches, refused = 40, 25
	nats := natstest.StartSingle(t)
	config := natsConfig(nats, []int{0})
	config.MaxCells = 20
	asked := startWith(t, config)
	joinNATS(t, nats, 1)
	for reason, spoil := range map[fault.Reason]func(*summaryv1.UpdateRequest){
		fault.InvalidBatch:    func(u *summaryv1.UpdateRequest) { u.Batch.Values[0] = 1e200 },
		fault.RequestIDReused: func(u *summaryv1.UpdateRequest) { u.RequestId = fmt.Sprint(refused - 2) },
		fault.LimitExceeded: func(u *summaryv1.UpdateRequest) {
			for minute := range int64(30) {
				u.Batch.Values, u.Batch.TimesUnixMs = append(u.Batch.Values, 1), append(u.Batch.TimesUnixMs, minute*60_000)
			}
		},
	} {
		name := string(reason)
		asked.create(name, "stats{} bucket{seconds:60}")
		stream, err := asked.UpdateStream(t.Context())
		must(t, err)
		for i := range batches {
			update := &summaryv1.UpdateRequest{Name: name, RequestId: fmt.Sprint(i), Batch: &summaryv1.Batch{Values: []float64{float64(i)}, TimesUnixMs: []int64{1}}}
			if i == refused {
				spoil(update)
			}
			_ = stream.Send(&summaryv1.UpdateStreamRequest{Update: update}) // Recv has any error.
		}
		for range refused {
			reply, err := stream.Recv()
			must(t, err)
			wantMessage(t, reply.GetUpdate(), "accepted:1")
		}
		wantFault(t, errorOf(stream.Recv()), reason)
		asked.wantCount(name, refused)
	}
}

func TestABackupOnNATSRestoresAndReturnsBySnapshots(t *testing.T) {
	t.Parallel()
	nats, outside := natstest.StartSingle(t), start(t)
	low := joinNATS(t, nats, 0)
	joinNATS(t, nats, 1)
	low.spread(0, 20)
	low.update("s", `batch{values:[20,21]} producer:"p" cursor:"c"`)
	low.update("s", `batch{values:22} producer:"host" file:"f" cursor:"d"`)
	low.merge("s", outside.snapshotOf("exact{}", "values:[23,24]"))
	low.create("rolled.up", "stats{} "+keptSpec)
	for _, route := range []string{"a", "b"} {
		low.update("rolled.up", rowsAt(route, daysAgo(1, "1h"), daysAgo(10, "1h"), daysAgo(100, "1h")))
	}
	unerased := low.serialize("rolled.up")
	must(t, errorOf(low.EraseCells(t.Context(), parse[summaryv1.EraseCellsRequest](t, `name:"rolled.up" where{name:"l" values:"a"}`))))
	low.create("empty", "quantile{}")
	low.create("gone", "stats{}")
	low.delete("gone")

	dir := tempDir(t)
	must(t, errorOf(service.Restore(bytes.NewReader(low.backup()), dir)))
	restored, again := startWith(t, service.Config{DataDir: dir}), joinNATS(t, natstest.StartSingle(t))
	for name, snapshot := range restored.snapshots() {
		again.merge(name, snapshot)
	}
	restored.wantProducer("s", "p", `offset:2 cursor:"c"`)
	again.wantProducer("s", "p", "")
	for _, n := range []*node{restored, again} {
		wantEqual(t, n.snapshots(), low.snapshots())
		wantEqual(t, n.update("s", `batch{values:22} producer:"host" file:"f" cursor:"d"`).GetRepeated(), 1)
		n.wantMedian("s", 25, 12)
		wantEqual(t, n.merge("rolled.up", unerased).GetCount(), 3)
	}
}

func TestALostMergedObjectIsNamedAndCanBeMergedAgain(t *testing.T) {
	t.Parallel()
	nats, snapshot := natstest.StartSingle(t), start(t).snapshotOf("exact{}", "values:[1,2]")
	first := joinNATS(t, nats)
	origin := first.merge("s", snapshot).GetOrigins()[0].GetId()
	first.stop()
	store, err := nats.Connect().ObjectStore(t.Context(), "summaryd")
	must(t, err)
	objects, err := store.List(t.Context())
	must(t, err)
	must(t, store.Delete(t.Context(), objects[0].Name))

	fresh := joinNATS(t, nats)
	wantFault(t, errorOf(fresh.tryQuery("s", "")), fault.DataLoss, "forget origin "+origin)
	must(t, fresh.tryForget("s", origin))
	fresh.merge("s", snapshot)
	fresh.wantCount("s", 2)
}
