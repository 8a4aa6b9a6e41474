package service_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	js "github.com/nats-io/nats.go/jetstream"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/jetstream"
)

const testPartitions = 2

func init() {
	jetstream.DefaultTuning = jetstream.Tuning{
		CheckpointBytes: 32 << 10, SweepEvery: 300 * time.Millisecond, AbandonedAfter: time.Hour, WatchEvery: 200 * time.Millisecond,
	}
}

// joinNATS starts a node with an empty disk that reads the given partitions, or else all.
func joinNATS(t *testing.T, nats *natstest.Cluster, partitions ...int) *node {
	t.Helper()
	return joinNATSAt(t, nats, "127.0.0.1:0", partitions)
}

func natsConfig(nats *natstest.Cluster, partitions []int) service.Config {
	return service.Config{InMemory: true, NATS: &service.NATSConfig{
		URLs: nats.URLs, Unverified: true, PartitionCount: testPartitions, Replicas: len(nats.URLs), Partitions: partitions,
	}}
}

func joinNATSAt(t *testing.T, nats *natstest.Cluster, address string, partitions []int) *node {
	t.Helper()
	n := startWith(t, natsConfig(nats, partitions))
	listener, err := net.Listen("tcp", address)
	must(t, err)
	go func(running *service.Service) { _ = running.Serve(listener) }(n.service)
	// The listener takes calls only once the node is on the roster.
	conn, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	must(t, err)
	return n
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func streamState(t *testing.T, api js.JetStream, partition int) (js.Stream, js.StreamState) {
	t.Helper()
	stream, err := api.Stream(t.Context(), fmt.Sprint("summaryd-partition-", partition))
	must(t, err)
	return stream, stream.CachedInfo().State
}

func TestNodesOnNATSShareEverything(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t)
	// The first nodes may start at once.
	var starting sync.WaitGroup
	for range 3 {
		starting.Go(func() {
			first, err := service.Open(natsConfig(nats, nil))
			if err == nil {
				err = first.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	low, high, both := joinNATS(t, nats, 0), joinNATS(t, nats, 1), joinNATS(t, nats)
	nodes := []*node{low, high, both}

	t.Run("retries count once at any node", func(t *testing.T) {
		for i, n := range nodes {
			for id := range 8 {
				reply := n.update("a.b", fmt.Sprintf(`spec{exact{}} batch{values:%d} request_id:"%[1]d"`, id))
				wantEqual(t, reply.GetRepeated(), uint64(min(i, 1)))
				wantEqual(t, reply.GetCreated(), i+id == 0)
			}
		}
		wantMessage(t, low.update("a.b", `batch{values:[8,9]} producer:"p" cursor:"c"`), `accepted:2 offset:2`)
		reply := high.update("a.b", `batch{values:[9,10]} producer:"p" offset:1 cursor:"d" query{quantiles:0.5}`)
		wantEqual(t, reply.GetAnswer().GetResults()[0].GetQuantiles()[0].GetValue(), 5)
		for _, n := range nodes {
			_, err := n.tryUpdate("a.b", `batch{values:1} producer:"p" offset:9`)
			wantEqual(t, wantFault(t, err, fault.OffsetGap)["expected_offset"], "3")
			place, err := n.GetProducer(t.Context(), &summaryv1.GetProducerRequest{Name: "a.b", Producer: "p"})
			must(t, err)
			wantMessage(t, place, `offset:3 cursor:"d"`)
			n.wantMedian("a.b", 11, 5)
			n.wantCount("a.b", 11)
			wantEqual(t, n.snapshots(), both.snapshots())
		}
		_, err := low.tryUpdate("bad", `spec{exact{}} batch{values:nan}`)
		wantFault(t, err, fault.InvalidBatch)
		_, err = low.tryQuery("bad", "")
		wantFault(t, err, fault.SummaryNotFound)
	})

	t.Run("merges reach all nodes", func(t *testing.T) {
		outside := start(t)
		outside.addExact("s", []float64{20, 21})
		stale := outside.serialize("s")
		low.merge("a.b", stale)
		outside.addExact("s", []float64{22, 23})
		outside.merge("s", high.serialize("a.b"))
		wantEqual(t, high.merge("a.b", outside.serialize("s")).GetCount(), 15)
		both.merge("a.b", stale)
		for _, n := range nodes {
			n.wantMedian("a.b", 15, 7)
			n.wantSnapshot("a.b", outside.serialize("s"))
		}
		wantFault(t, low.tryForget("a.b", low.ownOrigin("a.b")), fault.OwnOrigin)
		must(t, low.tryForget("a.b", outside.ownOrigin("s")))
		high.wantCount("a.b", 11)
	})

	t.Run("a summary made again starts empty", func(t *testing.T) {
		low.delete("a.b")
		wantEqual(t, len(high.snapshots()), 0)
		both.create("a.b", "stats{}")
		wantMessage(t, high.update("a.b", `batch{rows:1} producer:"p"`), `accepted:1 offset:1`)
		for _, n := range nodes {
			n.wantCount("a.b", 1)
		}
		high.delete("a.b")
		eventually(t, "the cells are freed", func() bool {
			peers, err := low.cluster().ListPeers(t.Context(), &summaryv1.ListPeersRequest{})
			must(t, err)
			wantEqual(t, len(peers.GetPeers()), 3)
			return !slices.ContainsFunc(peers.GetPeers(), func(p *summaryv1.Peer) bool { return p.GetSummaries() > 0 || !p.GetReachable() })
		})
	})

	t.Run("other settings are refused", func(t *testing.T) {
		for want, config := range map[string]service.NATSConfig{
			"--partition-count is 3": {PartitionCount: 3}, "--replicas is 1": {Replicas: 1}, "no partition 2": {Partitions: []int{2}},
		} {
			config.URLs, config.Unverified = nats.URLs, true
			if _, err := service.Open(service.Config{InMemory: true, NATS: &config}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})

	t.Run("a partition with no reader is named", func(t *testing.T) {
		low.update("s", `spec{stats{}} batch{rows:1}`)
		high.stop()
		low.wantCount("s", 1)
		both.stop()
		_, err := low.tryQuery("s", "")
		wantFault(t, err, fault.PeerUnreachable, "partition 1")
		partial, err := low.tryQuery("s", "selection{allow_partial:true}")
		must(t, err)
		wantEqual(t, partial.GetUnreachable(), []string{"partition 1"})
	})
}

func TestStreamsStayBoundedAndNewNodesStartFromCheckpoints(t *testing.T) {
	t.Parallel()
	const batches, rows = 300, 500
	nats := natstest.Start(t)
	first, second, api := joinNATS(t, nats), joinNATS(t, nats), nats.Connect()
	first.create("s", "quantile{}")
	send := func(n *node, i int) uint64 {
		reply, err := n.Update(t.Context(), &summaryv1.UpdateRequest{Name: "s", RequestId: fmt.Sprint(i), Batch: &summaryv1.Batch{Values: counting(i, i+rows)}})
		must(t, err)
		return reply.GetAccepted()
	}
	for i := range batches {
		send([]*node{first, second}[i%2], i)
	}
	for partition := range testPartitions {
		// A checkpoint that is slow lets the stream grow until the next.
		eventually(t, "most of the stream is purged", func() bool {
			_, state := streamState(t, api, partition)
			if state.Msgs > state.LastSeq/2 {
				send(first, rand.IntN(batches))
			}
			return state.Msgs <= state.LastSeq/2
		})
	}
	eventually(t, "nothing is left of old checkpoints", func() bool {
		objects, err := api.Stream(t.Context(), "OBJ_summaryd")
		must(t, err)
		reserve, err := objects.Info(t.Context(), js.WithSubjectFilter("$O.summaryd.C.reserve.>"))
		must(t, err)
		return int(reserve.State.NumSubjects)-len(reserve.State.Subjects) == 2*testPartitions
	})
	want := first.serialize("s")
	second.wantSnapshot("s", want)
	first.stop()
	second.stop()

	fresh := joinNATS(t, nats)
	fresh.wantSnapshot("s", want)
	wantEqual(t, send(fresh, 0), 0)
	fresh.wantCount("s", batches*rows)
}
