package service_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

var (
	sequences     = flag.Int("sequences", 20, "how many sequences TestModel runs")
	firstSequence = flag.Int("first-sequence", 0, "the seed of TestModel's first sequence")
)

const (
	modelName  = "s"
	modelSteps = 60
)

// modelKind is a kind of summary, with a limit on its cells in memory that a few writes reach.
type modelKind struct {
	spec     string
	items    bool
	rollups  bool
	maxCells int
}

var modelKinds = []modelKind{
	{spec: "stats{}", rollups: true, maxCells: 60},
	{spec: "quantile{}", rollups: true, maxCells: 60},
	{spec: "hybrid{counters:4 width:16 depth:2}", items: true, rollups: true, maxCells: 60},
	{spec: "exact{}"}, // Its cells stay in memory.
}

// modelNode is a real node, and what it should hold.
type modelNode struct {
	*node
	modelSummary
	modelSource
	// spec is the one that the summary was made with. Writers go on sending it.
	spec *summaryv1.Spec
	// producer has sent the rows produced.
	producer string
	produced []modelRow
	backups  []modelBackup
}

type modelSnapshot struct {
	data []byte
	holdings
}

type modelBackup struct {
	data    []byte
	spec    *summaryv1.Spec
	summary modelSummary
}

// world is a few nodes that go through random steps.
type world struct {
	*rand.Rand
	t     *testing.T
	kind  modelKind
	nodes []*modelNode
	// twin has no disk and no retention, so its cells never leave memory. It has a summary for each origin, fed the same rows.
	twin *node
	// origins and snapshots are all that there have been, and written counts the rows.
	origins   []*modelOrigin
	snapshots []modelSnapshot
	written   int
	// taken has each row at each level that took it, in order.
	taken []heldRow
	steps []modelStep
	// erased has the rows of the last erase.
	erased []modelRow
}

// TestModel checks that an answer counts a row once if it covers the row and the node holds it, and else not at all.
func TestModel(t *testing.T) {
	// The compressor makes its channels on first use, and those of a bubble cannot be used outside it.
	first := start(t)
	first.update(modelName, "spec{stats{}} batch{rows:1}")
	first.restart()
	first.stop()
	for seed := *firstSequence; seed < *firstSequence+*sequences; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newWorld(t, seed).run() })
		})
	}
}

func newWorld(t *testing.T, seed int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), t: t, kind: modelKinds[seed%len(modelKinds)]}
	w.twin = startWith(t, service.Config{InMemory: true})
	fleet := modelFleets[seed%len(modelFleets)]
	if w.steps = modelStepKinds; len(fleet[0]) > 0 {
		w.steps = slices.Concat(modelStepKinds, modelSyncSteps)
	}
	for range fleet {
		n := &modelNode{node: startWith(t, service.Config{MaxCells: w.kind.maxCells})}
		w.create(n)
		w.nodes = append(w.nodes, n)
	}
	w.connect(fleet)
	return w
}

func (w *world) run() {
	var deck []modelStep
	for _, step := range w.steps {
		for range step.weight {
			deck = append(deck, step)
		}
	}
	for range modelSteps {
		step, i := oneOf(w, deck), w.IntN(len(w.nodes))
		w.t.Logf("%s, node %d: %s", time.Now().Format(time.TimeOnly), i, step.name)
		step.run(w, w.nodes[i])
		w.checkNode(w.nodes[i])
	}
	w.readCluster(w.nodes[0])
	for _, n := range w.nodes {
		w.checkNode(n)
		n.stop()
		summaries, err := service.Check(n.config.DataDir)
		must(w.t, err)
		wantEqual(w.t, summaries[0].GetDamage(), "")
	}
}

func oneOf[T any](w *world, all []T) T { return all[w.IntN(len(all))] }

// explain, when deferred, shows the request whose answer was wrong.
func (w *world) explain(request proto.Message) {
	if w.t.Failed() {
		w.t.Log("asked:", request)
	}
}
