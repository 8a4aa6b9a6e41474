package service_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

const largestValue = 1e6

// row has every column. A kind is sent those that it takes.
type row struct {
	host, item string
	value      float64
	weight     uint64
	timeMs     int64
}

// A trial is one random case of a property: a kind, a way of splitting it into cells, and a node.
type trial struct {
	*node
	kind
	t *rapid.T
	// split gives the summaries a label and buckets of a second. Without it an origin has one cell.
	split bool
}

func forEachKind(t *testing.T, property func(*rapid.T, trial)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			rapid.Check(t, func(t *rapid.T) {
				property(t, trial{node: start(t), kind: k, t: t, split: k.timed || rapid.Bool().Draw(t, "split")})
			})
		})
	}
}

func (tr trial) newSummary(name string) {
	if tr.split {
		tr.create(name, tr.spec+` labels:"host" bucket{seconds:1}`)
	} else {
		tr.create(name, tr.spec)
	}
}

// drawRows favours ties in every column, and has weights past 32 bits.
func (tr trial) drawRows() []row {
	values := rapid.OneOf(rapid.SampledFrom([]float64{-2, 0, 1, 5}), rapid.Map(rapid.IntRange(-1e9, 1e9), func(n int) float64 {
		return float64(n) / 1e9 * largestValue
	}))
	weights := rapid.Just[uint64](1)
	if tr.weights {
		weights = rapid.SampledFrom([]uint64{1, 1, 1, 2, 3, 9, 0, 100, 1 << 32})
	}
	rows := rapid.Custom(func(t *rapid.T) row {
		return row{
			host: rapid.SampledFrom([]string{"a", "", "é"}).Draw(t, "host"), item: strconv.Itoa(rapid.IntRange(0, 29).Draw(t, "item")),
			value: values.Draw(t, "value"), weight: weights.Draw(t, "weight"), timeMs: 500 * rapid.Int64Range(-2, 3).Draw(t, "time"),
		}
	})
	length := rapid.SampledFrom([]int{60, 15, 3, 1, 0}).Draw(tr.t, "length")
	return rapid.SliceOfN(rows, length, length).Draw(tr.t, "rows")
}

func (tr trial) send(name string, rows []row) {
	batch, hosts := &summaryv1.Batch{}, &summaryv1.LabelColumn{Name: "host"}
	for _, r := range rows {
		if tr.items {
			batch.Items = append(batch.Items, r.item)
		} else {
			batch.Values = append(batch.Values, r.value)
		}
		if tr.weights {
			batch.Weights = append(batch.Weights, r.weight)
		}
		batch.TimesUnixMs, hosts.Values = append(batch.TimesUnixMs, r.timeMs), append(hosts.Values, r.host)
	}
	if tr.split {
		batch.Labels = append(batch.Labels, hosts)
	}
	response, err := tr.Update(tr.t.Context(), &summaryv1.UpdateRequest{Name: name, Batch: batch})
	must(tr.t, err)
	wantEqual(tr.t, response.GetAccepted(), uint64(len(rows)))
}

func (tr trial) maybeRestart() {
	switch rapid.SampledFrom([]string{"none", "crash", "clean"}).Draw(tr.t, "restart") {
	case "clean":
		tr.restart()
	case "crash":
		tr.crash()
	}
}

// cellsOf sorts each origin's rows into cells, leaving out those that weigh nothing or fail keep.
func (tr trial) cellsOf(origins [][]row, keep func(row) bool) (cells [][]row) {
	places := map[string]int{}
	for origin, rows := range origins {
		for _, r := range rows {
			if r.weight == 0 || !keep(r) {
				continue
			}
			key := strconv.Itoa(origin)
			if tr.split {
				key = fmt.Sprintf("%d %q %.0f", origin, r.host, math.Floor(float64(r.timeMs)/1000))
			}
			if _, seen := places[key]; !seen {
				places[key], cells = len(cells), append(cells, nil)
			}
			cells[places[key]] = append(cells[places[key]], r)
		}
	}
	return cells
}

// checkAnswers compares a summary, whole and in groups over a range, with the rows of its origins.
func (tr trial) checkAnswers(name string, origins ...[]row) {
	cells := tr.cellsOf(origins, func(row) bool { return true })
	wantEqual(tr.t, tr.describe(name).GetCells(), uint64(len(cells)))
	tr.checkResult(tr.t, tr.result(name, tr.ask), cells)
	if !tr.split {
		return
	}
	groups := tr.query(name, tr.ask+` selection{by:"host" where{name:"host" values:["a", ""]} to{nanos:1}}`)
	for _, host := range []string{"", "a"} {
		cells := tr.cellsOf(origins, func(r row) bool { return r.host == host && r.timeMs < 1000 })
		if len(cells) == 0 {
			continue
		}
		if len(groups) == 0 {
			tr.t.Fatalf("host %q has no group", host)
		}
		wantEqual(tr.t, groups[0].GetLabels(), map[string]string{"host": host})
		tr.checkResult(tr.t, groups[0], cells)
		groups = groups[1:]
	}
	wantEqual(tr.t, len(groups), 0)
}

func TestBoundsHoldThroughAnyTreeOfMerges(t *testing.T) {
	forEachKind(t, func(t *rapid.T, tr trial) {
		below := make([][][]row, rapid.IntRange(1, 6).Draw(t, "shards"))
		for shard := range below {
			below[shard] = [][]row{tr.drawRows()}
			tr.newSummary(strconv.Itoa(shard))
			tr.send(strconv.Itoa(shard), below[shard][0])
		}
		for shard := len(below) - 1; shard > 0; shard-- {
			tr.checkAnswers(strconv.Itoa(shard), below[shard]...)
			parent := rapid.IntRange(0, shard-1).Draw(t, "parent")
			tr.merge(strconv.Itoa(parent), tr.serialize(strconv.Itoa(shard)))
			below[parent] = append(below[parent], below[shard]...)
		}
		tr.checkAnswers("0", below[0]...)
	})
}

// storedCells returns a snapshot's cells without their origins and runs, which are random.
func storedCells(t tester, snapshot []byte) (cells []*storev1.Cell) {
	reader, err := model.OpenSnapshot(bytes.NewReader(snapshot), func(*model.Spec, model.Size) error { return nil })
	must(t, err)
	view := reader.View()
	must(t, view.Each(t.Context(), func(cell model.Cell, _ model.Span) error {
		stored, err := view.Spec.EncodeCell(cell)
		cells = append(cells, stored)
		return err
	}))
	return cells
}

func TestBatchCutsRestartsAndReadsChangeNothing(t *testing.T) {
	forEachKind(t, func(t *rapid.T, tr trial) {
		var all []row
		tr.newSummary("cut")
		for range 3 {
			rows := tr.drawRows()
			tr.send("cut", rows)
			all = append(all, rows...)
			tr.checkAnswers("cut", all)
			tr.maybeRestart()
		}
		tr.newSummary("whole")
		tr.send("whole", all)
		wantEqual(t, storedCells(t, tr.serialize("cut")), storedCells(t, tr.serialize("whole")))
		wantEqual(t, tr.result("cut", tr.ask), tr.result("whole", tr.ask))
		wantEqual(t, tr.describe("cut").GetOrigins()[0].GetVersion(), tr.describe("whole").GetOrigins()[0].GetVersion())
	})
}

func TestSnapshotsRoundTripToEqualBytes(t *testing.T) {
	forEachKind(t, func(t *rapid.T, tr trial) {
		for _, name := range []string{"source", "other"} {
			tr.newSummary(name)
			tr.send(name, tr.drawRows())
		}
		tr.merge("source", tr.serialize("other"))
		snapshot, answer := tr.serialize("source"), tr.result("source", tr.ask)
		wantEqual(t, tr.merge("copy", snapshot).GetCreated(), true)
		tr.maybeRestart()
		for _, name := range []string{"source", "copy"} {
			tr.wantSnapshot(name, snapshot)
			wantEqual(t, tr.result(name, tr.ask), answer)
		}
	})
}

// holding is the oracle's copy of a summary: the rows that it has of each origin.
type holding map[string][]row

// take merges as the service should, and returns the report that it should give.
func (h holding) take(offered holding) (report []*summaryv1.MergedOrigin) {
	for _, origin := range slices.Sorted(maps.Keys(offered)) {
		outcome := summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED
		if held, known := h[origin]; !known {
			outcome, h[origin] = summaryv1.MergeOutcome_MERGE_OUTCOME_ADDED, offered[origin]
		} else if len(offered[origin]) > len(held) {
			outcome, h[origin] = summaryv1.MergeOutcome_MERGE_OUTCOME_REPLACED, offered[origin]
		}
		report = append(report, &summaryv1.MergedOrigin{Id: origin, Version: uint64(len(offered[origin])), Outcome: outcome})
	}
	return report
}

// gossip is some summaries that write, and merge any snapshot that one of them ever gave.
type gossip struct {
	trial
	held  map[string]holding
	saved []savedSnapshot
}

type savedSnapshot struct {
	bytes []byte
	rows  holding
}

func (g *gossip) write(name string) {
	rows, origin := g.drawRows(), g.ownOrigin(name)
	g.send(name, rows)
	if rows = slices.DeleteFunc(rows, func(r row) bool { return r.weight == 0 }); len(rows) > 0 {
		g.held[name][origin] = slices.Concat(g.held[name][origin], rows)
	}
}

func (g *gossip) save(name string) savedSnapshot {
	g.saved = append(g.saved, savedSnapshot{g.serialize(name), maps.Clone(g.held[name])})
	return g.saved[len(g.saved)-1]
}

func (g *gossip) offer(name string, snapshot savedSnapshot) {
	got := g.merge(name, snapshot.bytes)
	wantEqual(g.t, got.GetOrigins(), g.held[name].take(snapshot.rows))
	origins := slices.Collect(maps.Values(g.held[name]))
	wantEqual(g.t, got.GetCount(), totalWeight(slices.Concat(origins...)))
	g.checkAnswers(name, origins...)
}

func TestRepeatedStaleDiamondAndCyclicMergesCountOnce(t *testing.T) {
	names := []string{"a", "b", "c"}
	forEachKind(t, func(t *rapid.T, tr trial) {
		g := &gossip{trial: tr, held: map[string]holding{}}
		for _, name := range names {
			g.held[name] = holding{}
			g.newSummary(name)
			g.write(name)
			g.save(name)
		}
		for range 4 {
			name := rapid.SampledFrom(names).Draw(t, "summary")
			g.offer(name, g.saved[rapid.IntRange(0, len(g.saved)-1).Draw(t, "snapshot")])
			g.write(name)
			g.save(name)
		}
		g.maybeRestart()
		// A diamond from a to c, direct and through b; then a cycle back; then a repeat and a stale one.
		for _, route := range []string{"ab", "ac", "bc", "ca", "ab", "ab"} {
			g.offer(route[1:], g.save(route[:1]))
		}
		g.offer("c", g.saved[0])
		for _, name := range names[1:] {
			g.wantSnapshot(name, g.serialize("a"))
		}
	})
}
