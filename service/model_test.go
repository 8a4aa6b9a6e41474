package service_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service"
)

var (
	sequences     = flag.Int("sequences", 16, "how many sequences TestModel runs")
	firstSequence = flag.Int("first-sequence", 0, "the seed of TestModel's first sequence")
)

const (
	modelName   = "s"
	modelSteps  = 60
	modelRetain = time.Hour
)

// modelKind is a kind of summary, with a limit on its cells in memory that a few writes reach.
type modelKind struct {
	spec     string
	items    bool
	maxCells int
}

var modelKinds = []modelKind{
	{spec: "stats{}", maxCells: 30},
	{spec: "quantile{}", maxCells: 30},
	{spec: "hybrid{counters:4 width:16 depth:2}", items: true, maxCells: 30},
	{spec: "exact{}"}, // Its cells stay in memory.
}

type modelRow struct {
	at           time.Time
	route, class string
	// value is a whole number, so that sums are exact. As text it is the row's item.
	value int
}

// holdings are the rows that a node holds, by origin. An origin's rows only grow, so the longer list is the newer.
type holdings map[string][]modelRow

func (h holdings) take(offered holdings) {
	for origin, rows := range offered {
		if len(rows) > len(h[origin]) {
			h[origin] = rows
		}
	}
}

// modelNode is a real node, and the rows that it should hold.
type modelNode struct {
	*node
	held holdings
}

type modelSnapshot struct {
	data []byte
	held holdings
}

// world is three nodes that go through random steps.
type world struct {
	*rand.Rand
	t     *testing.T
	kind  modelKind
	spec  string
	nodes []*modelNode
	// twin has no disk, so its cells never leave memory. It has a summary for each origin, fed the same batches.
	twin *node
	// snapshots are all that have been taken.
	snapshots []modelSnapshot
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
	w.spec = w.kind.spec + ` labels:["route", "class"] bucket{seconds:60}` + fmt.Sprintf(" retain{seconds:%.0f}", modelRetain.Seconds())
	w.twin = startWith(t, service.Config{InMemory: true})
	for range 3 {
		n := &modelNode{node: startWith(t, service.Config{MaxCells: w.kind.maxCells}), held: holdings{}}
		n.create(modelName, w.spec)
		w.nodes = append(w.nodes, n)
	}
	return w
}

func (w *world) run() {
	var deck []modelStep
	for _, step := range modelStepKinds {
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

// kept reports whether retention still keeps a row.
func (r modelRow) kept() bool {
	return !r.at.Before(time.Now().Add(-modelRetain).Truncate(time.Minute))
}
