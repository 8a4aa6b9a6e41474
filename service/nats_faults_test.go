package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// spread adds rows to "s", one a request, of which each partition gets some.
func (n *node) spread(from, to int) {
	for id := from; id < to; id++ {
		n.update("s", fmt.Sprintf(`spec{exact{}} batch{values:%d} request_id:"%[1]d"`, id))
	}
}

func TestALostPartitionIsNamedAndTheOthersStillAnswer(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t)
	first := joinNATS(t, nats)
	first.spread(0, 10)
	first.stop()
	stream, lost := streamState(t, nats.Connect(), 1)
	must(t, stream.Purge(t.Context()))

	fresh := joinNATS(t, nats)
	_, err := fresh.tryQuery("s", "")
	wantFault(t, err, fault.DataLoss, "no live node reads partition 1;", "no checkpoint covers it")
	partial, err := fresh.tryQuery("s", "selection{allow_partial:true}")
	must(t, err)
	wantEqual(t, partial.GetUnreachable(), []string{"partition 1"})
	wantEqual(t, partial.GetResults()[0].GetCount(), 10-lost.Msgs)

	wantFault(t, errorOf(fresh.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "s"})), fault.DataLoss, "partition 1")
	described, err := fresh.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "s", Cluster: true})
	must(t, err)
	wantEqual(t, described.GetUnreachable(), []string{"partition 1"})
	wantEqual(t, described.GetSummary().GetCount(), 10-lost.Msgs)
	listed, err := fresh.ListSummaries(t.Context(), &summaryv1.ListSummariesRequest{Cluster: true})
	must(t, err)
	wantEqual(t, listed.GetUnreachable(), []string{"partition 1"})
	wantEqual(t, listed.GetSummaries()[0].GetCount(), 10-lost.Msgs)
}

func TestAReaderNoticesThatItsStreamWasRewritten(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t)
	old, api := joinNATS(t, nats), nats.Connect()
	old.spread(0, 10)
	stream, _ := streamState(t, api, 1)
	must(t, api.DeleteStream(t.Context(), stream.CachedInfo().Config.Name))
	_, err := api.CreateStream(t.Context(), stream.CachedInfo().Config)
	must(t, err)

	fresh := joinNATS(t, nats)
	fresh.spread(100, 140)
	old.wantSnapshot("s", fresh.serialize("s"))
	fresh.stop()
	_, err = old.tryQuery("s", "")
	wantFault(t, err, fault.DataLoss, "partition 1", "NATS has lost writes")
}

func TestANodeOfAnotherClusterIsNoReader(t *testing.T) {
	t.Parallel()
	ours, theirs, address := natstest.StartSingle(t), natstest.StartSingle(t), servertest.ReserveAddr(t)
	asked, gone := joinNATS(t, ours, 0), joinNATSAt(t, ours, address, []int{1})
	asked.spread(0, 10)
	gone.stop()
	joinNATSAt(t, theirs, address, nil)
	// Within its first seconds, the node that is asked still has the address on its copy of the roster.
	_, err := asked.tryQuery("s", "")
	wantFault(t, err, fault.PeerUnreachable, "partition 1")
}

func TestNodesOnOneNATSServer(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t, func(options *server.Options) { options.MaxPayload = 256 << 10 })
	_, err := service.Open(service.Config{InMemory: true, NATS: &service.NATSConfig{URLs: nats.URLs, Unverified: true}})
	if err == nil || !strings.Contains(err.Error(), "--replicas 1") {
		t.Fatalf("got %v, want a pointer to --replicas 1", err)
	}
	low, high, alone := joinNATS(t, nats, 0), joinNATS(t, nats, 1), start(t)

	t.Run("a batch over max_payload is refused", func(t *testing.T) {
		low.create("big", "stats{}")
		for _, n := range []*node{low, high} {
			_, err := n.Update(t.Context(), &summaryv1.UpdateRequest{Name: "big", RequestId: "r", Batch: &summaryv1.Batch{Values: counting(0, 40_000)}})
			wantFault(t, err, fault.LimitExceeded, "max_payload")
		}
		low.wantCount("big", 0)
	})

	t.Run("a stream keeps its order and stops at a refusal", func(t *testing.T) {
		const batches, rows, refused = 60, 2000, 50
		for name, spoil := range map[string]func(*summaryv1.UpdateRequest){
			"gap": func(u *summaryv1.UpdateRequest) { u.Offset++ }, "bad": func(u *summaryv1.UpdateRequest) { u.Batch.Values[7] = 1e200 },
		} {
			low.create(name, "stats{}")
			stream, err := high.UpdateStream(t.Context())
			must(t, err)
			for i := range batches {
				update := &summaryv1.UpdateRequest{Name: name, Producer: name, Offset: uint64(i * rows), Batch: &summaryv1.Batch{Values: counting(0, rows)}}
				if i == refused {
					spoil(update)
				} else if i > refused {
					update.Offset -= rows // It would be taken, were it sent.
				}
				_ = stream.Send(&summaryv1.UpdateStreamRequest{Update: update}) // Recv has any error.
			}
			for i := range refused {
				reply, err := stream.Recv()
				must(t, err)
				wantEqual(t, reply.GetUpdate().GetOffset(), uint64((i+1)*rows))
			}
			_, err = stream.Recv()
			wantFault(t, err, map[string]fault.Reason{"gap": fault.OffsetGap, "bad": fault.InvalidBatch}[name])
			low.wantCount(name, refused*rows)
		}
	})

	t.Run("series and outliers are those of one node", func(t *testing.T) {
		for id := range 40 {
			request := fmt.Sprintf(`spec{outlier{window{seconds:10}}} batch{values:%d times_unix_ms:%d} request_id:"%d"`, 1+id/36*99, id*2500, id)
			low.update("o", request)
			alone.update("o", request)
		}
		var outliers [2]*summaryv1.QueryOutliersResponse
		var series [2]*summaryv1.QuerySeriesResponse
		for i, n := range []*node{high, alone} {
			outliers[i], err = n.QueryOutliers(t.Context(), &summaryv1.QueryOutliersRequest{Name: "o"})
			must(t, err)
			series[i], err = n.QuerySeries(t.Context(), &summaryv1.QuerySeriesRequest{Name: "o"})
			must(t, err)
		}
		wantEqual(t, len(outliers[0].GetOutliers()), 1)
		wantEqual(t, coverageOf(outliers[0], nil), "2 of 2 []")
		wantEqual(t, coverageOf(series[0], nil), "2 of 2 []")
		outliers[0].NodesCovered, outliers[0].NodesKnown = 1, 1
		series[0].NodesCovered, series[0].NodesKnown = 1, 1
		wantEqual(t, outliers[0], outliers[1])
		wantEqual(t, series[0], series[1])
	})

	t.Run("buckets expire while nothing is written", func(t *testing.T) {
		now := time.Now().UnixMilli()
		request := fmt.Sprintf(`spec{stats{} bucket{seconds:1} retain{seconds:3600}} batch{values:[1,2] times_unix_ms:[%d,%d]}`, now-3_599_000, now)
		low.update("r", request)
		alone.update("r", request)
		eventually(t, "the old bucket has expired", func() bool { return high.describe("r").GetCount() == 1 && alone.describe("r").GetCount() == 1 })
		wantEqual(t, high.describe("r").GetStart(), alone.describe("r").GetStart())
	})
}
