package service_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"
	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/jetstream"
)

var natsSequences = flag.Int("nats-sequences", 4, "how many sequences TestModelOnNATS runs")

// sharedSteps are those of modelStepKinds that need neither a data directory nor peers.
var sharedSteps = []string{
	"write", "late write", "write to old cells", "produce", "load erased rows", "checkpoint", "evict", "expire",
	"alter retention", "alter levels", "erase", "merge", "merge an old snapshot", "merge around a late write",
}

// natsWorld is a world whose nodes are each a cluster on a NATS server of its own.
type natsWorld struct {
	*world
	clusters map[*modelNode]*natsCluster
}

// natsCluster is a client that sends all rows to one partition at a time, so that the oracle knows their origin.
type natsCluster struct {
	summaryv1.SummaryServiceClient
	world     *world
	node      *modelNode
	server    *natstest.Cluster
	partition uint64
	// latest has the origin that each partition last wrote to.
	latest map[uint64]*modelOrigin
	// own has all that the partitions have written.
	own map[string]bool
}

// TestModelOnNATS is TestModel on the other backend. It must not be parallel, since it changes the default tuning.
func TestModelOnNATS(t *testing.T) {
	// The compressor makes its channels on first use, and those of a bubble cannot be used outside it.
	first := start(t)
	first.update(modelName, "spec{stats{}} batch{rows:1}")
	first.restart()
	first.stop()
	defer func(tuning jetstream.Tuning) { jetstream.DefaultTuning = tuning }(jetstream.DefaultTuning)
	jetstream.DefaultTuning = jetstream.Tuning{CheckpointBytes: 4 << 10, SweepEvery: 5 * time.Minute, AbandonedAfter: time.Hour, WatchEvery: time.Minute}
	defer emptyPools()
	count := *natsSequences
	if testing.Short() {
		count = 1
	}
	for seed := *firstSequence; seed < *firstSequence+count; seed++ {
		emptyPools()
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newNATSWorld(t, seed).run() })
		})
	}
}

// emptyPools drops the timers that NATS keeps for reuse, which cannot pass into or out of a bubble.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

func newNATSWorld(t *testing.T, seed int) natsWorld {
	w := natsWorld{&world{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), t: t, kind: modelKinds[seed%len(modelKinds)]}, map[*modelNode]*natsCluster{}}
	// The last timers of the servers must run out within the bubble.
	t.Cleanup(func() { time.Sleep(time.Minute) })
	w.twin = startWith(t, service.Config{InMemory: true})
	for range 2 {
		n := &modelNode{}
		w.nodes = append(w.nodes, n)
		w.startCluster(n)
		w.create(n)
	}
	return w
}

func (w natsWorld) startCluster(n *modelNode) {
	w.clusters[n] = &natsCluster{world: w.world, node: n, server: natstest.StartInProcess(w.t), latest: map[uint64]*modelOrigin{}, own: map[string]bool{}}
	w.join(n)
}

// join starts a node that has nothing of its own.
func (w natsWorld) join(n *modelNode) {
	c := w.clusters[n]
	jetstream.DefaultTuning.Dialer = c.server
	n.node = startWith(w.t, natsConfig(c.server, nil))
	c.SummaryServiceClient, n.SummaryServiceClient = n.SummaryServiceClient, c
}

func (w natsWorld) run() {
	steps := append(passing(modelStepKinds, func(step modelStep) bool { return slices.Contains(sharedSteps, step.name) }),
		modelStep{"use another partition", 8, w.usePartition},
		modelStep{"forget", 2, w.forget},
		modelStep{"delete", 1, w.delete},
		modelStep{"replace the node", 4, w.replace},
		modelStep{"back up", 2, w.backUp},
	)
	var deck []modelStep
	for _, step := range steps {
		deck = append(deck, slices.Repeat([]modelStep{step}, step.weight)...)
	}
	for range modelSteps {
		step, i := oneOf(w.world, deck), w.IntN(len(w.nodes))
		w.t.Logf("%s, node %d: %s", time.Now().Format(time.TimeOnly), i, step.name)
		step.run(w.world, w.nodes[i])
		w.checkNode(w.nodes[i])
		w.clusters[w.nodes[i]].noteOwn()
	}
}

func (w natsWorld) usePartition(_ *world, n *modelNode) {
	c := w.clusters[n]
	c.partition = (c.partition + 1) % testPartitions
	n.own = nil
	w.newProducer(n)
}

func (w natsWorld) forget(_ *world, n *modelNode) {
	merged := passing(w.origins, func(origin *modelOrigin) bool {
		return !w.clusters[n].own[origin.id] && slices.ContainsFunc(n.rows, func(r heldRow) bool { return r.origin == origin })
	})
	if len(merged) > 0 {
		origin := oneOf(w.world, merged)
		must(w.t, n.tryForget(modelName, origin.id))
		n.forget(origin)
	}
}

func (w natsWorld) delete(_ *world, n *modelNode) {
	w.world.delete(n)
	clear(w.clusters[n].latest)
	clear(w.clusters[n].own)
}

func (w natsWorld) replace(_ *world, n *modelNode) {
	n.stop()
	w.join(n)
}

// backUp asks a node on a restored data directory what the cluster should know.
func (w natsWorld) backUp(_ *world, n *modelNode) {
	dir := tempDir(w.t)
	must(w.t, errorOf(service.Restore(bytes.NewReader(n.backup()), dir)))
	restored := startWith(w.t, service.Config{DataDir: dir})
	defer restored.stop()
	w.checkAnswers(restored, &n.modelSummary, n.holdings, false)
}

func (c *natsCluster) noteOwn() {
	if c.node.own != nil {
		c.latest[c.partition] = c.node.own
	}
}

// goOn lets the oracle stay in the partition's origin, unless that has been sealed or should have been.
func (c *natsCluster) goOn() {
	n, latest := c.node, c.latest[c.partition]
	if n.own != nil || latest == nil || slices.ContainsFunc(n.describe(modelName).GetOrigins(), (*summaryv1.Origin).GetOwn) {
		return
	}
	if slices.Equal(latest.widths, n.policy.widths()) && !slices.ContainsFunc(n.marks, func(m *modelMark) bool { return m.origin == latest }) {
		n.own = latest
	}
}

// key returns a producer or request id that goes to the partition in use.
func (c *natsCluster) key(base string) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint(base, "/", i); xxh3.HashString(key)%testPartitions == c.partition {
			return key
		}
	}
}

func (c *natsCluster) Update(ctx context.Context, request *summaryv1.UpdateRequest, _ ...grpc.CallOption) (*summaryv1.UpdateResponse, error) {
	if request.GetProducer() == "" {
		request.RequestId = c.key(fmt.Sprint(c.world.Uint64()))
	} else {
		request.Producer = c.key(request.GetProducer())
	}
	response, err := c.SummaryServiceClient.Update(ctx, request)
	if response.GetAccepted() > 0 {
		c.goOn()
	}
	return response, err
}

func (c *natsCluster) GetProducer(ctx context.Context, request *summaryv1.GetProducerRequest, _ ...grpc.CallOption) (*summaryv1.GetProducerResponse, error) {
	request.Producer = c.key(request.GetProducer())
	return c.SummaryServiceClient.GetProducer(ctx, request)
}

// GetSummary shows as the node's own only an origin that is new to the world.
func (c *natsCluster) GetSummary(ctx context.Context, request *summaryv1.GetSummaryRequest, _ ...grpc.CallOption) (*summaryv1.GetSummaryResponse, error) {
	response, err := c.SummaryServiceClient.GetSummary(ctx, request)
	for _, origin := range response.GetSummary().GetOrigins() {
		c.own[origin.GetId()] = origin.GetOwn()
		origin.Own = origin.GetOwn() && !slices.ContainsFunc(c.world.origins, func(known *modelOrigin) bool { return known.id == origin.GetId() })
	}
	return response, err
}
