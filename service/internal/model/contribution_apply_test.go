package model

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/workload"
)

// minuteSpec has minute buckets.
func minuteSpec(t testing.TB, kind string, rollups []*summaryv1.Rollup, labels ...string) *Spec {
	message := &summaryv1.Spec{Labels: labels, Buckets: &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Minute)}, Rollups: rollups}
	message.ProtoReflect().Mutable(kinds.Named(kind).Field())
	spec, err := NewSpec(message)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func batchOf(t testing.TB, spec *Spec, message *summaryv1.Batch) *Batch {
	encoded, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	batch, err := ReadBatch(encoded, spec)
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

// A cell's rows must leave the same bytes and answers whether they come mixed with others, or alone.
func TestScatteredRowsGiveTheCellsOfRowsThatComeOneByOne(t *testing.T) {
	for _, kind := range []string{"hybrid", "cms", "spacesaving", "quantile"} {
		t.Run(kind, func(t *testing.T) {
			spec := minuteSpec(t, kind, []*summaryv1.Rollup{{Width: durationpb.New(time.Hour)}}, "a", "b")
			mixed, alone := NewContribution(Ledger{History: History{Levels: spec.Levels}}), NewContribution(Ledger{History: History{Levels: spec.Levels}})
			random, keys := rand.New(rand.NewPCG(1, 1)), workload.Zipf(1, 2000, 0.9)
			var earlier, earlierAlone Cells
			for round := range 12 {
				all := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "a"}, {Name: "b"}}}
				for range 1 + random.IntN(4000) {
					a, b, key := fmt.Sprint(random.IntN(1+round%3)), fmt.Sprint(random.IntN(1+round%2)), keys()
					one := &summaryv1.Batch{
						Labels:  []*summaryv1.LabelColumn{{Name: "a", Values: []string{a}}, {Name: "b", Values: []string{b}}},
						Weights: []uint64{[]uint64{0, 1, 1, 1, 1 << 33}[random.IntN(5)]}, TimesUnixMs: []int64{random.Int64N(30_000*int64(round) + 1)},
					}
					if spec.Kind.Has(TakesItems) {
						one.Items = []string{itemOf(key)}
					} else {
						one.Values = []float64{float64(key)}
					}
					alone.apply(batchOf(t, spec, one), 0, 1)
					all.Labels[0].Values, all.Labels[1].Values = append(all.Labels[0].Values, a), append(all.Labels[1].Values, b)
					one.Labels = nil
					proto.Merge(all, one)
				}
				mixed.apply(batchOf(t, spec, all), 0, 1)
				wantCounted(t, mixed)
				if round%3 == 2 {
					earlier, earlierAlone = everyCell(mixed), everyCell(alone)
				} else if earlier != nil {
					wantSameCells(t, spec, earlier, earlierAlone)
				}
			}
			wantSameCells(t, spec, everyCell(mixed), everyCell(alone))
			if mixed.Version != alone.Version || mixed.Load().Weight != alone.Load().Weight {
				t.Errorf("got version %d and %+v, want %d and %+v", mixed.Version, mixed.Load(), alone.Version, alone.Load())
			}
		})
	}
}

// itemOf gives items of many lengths, from none to the limit.
func itemOf(key int) string {
	if key%500 == 499 {
		return strings.Repeat(fmt.Sprintf("%04d", key), MaxText/4)
	}
	return strings.Repeat(fmt.Sprintf("%04d", key), key%10)
}

func TestReadsCheckpointsAndExpirySeeTheRowsOfTheBacklog(t *testing.T) {
	const sets = 200
	spec := minuteSpec(t, "stats", nil, "host")
	c, weights := NewContribution(Ledger{}), map[CellKey]uint64{}
	add := func(minute int64, rows int) {
		message := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "host"}}, TimesUnixMs: []int64{60_000 * minute}}
		for row := range rows {
			message.Labels[0].Values = append(message.Labels[0].Values, fmt.Sprint(row))
			weights[CellKey{LabelSet(fmt.Sprint(row)), minute}]++
		}
		c.apply(batchOf(t, spec, message), 0, 1)
		if c.backlog.rows == 0 {
			t.Fatal("no row waits")
		}
	}
	want := func(cells Cells, count int) {
		t.Helper()
		all, err := cells.Gather(t.Context())
		if err != nil || len(all) != count {
			t.Fatalf("got %d cells and %v, want %d", len(all), err, count)
		}
		for _, cell := range all {
			if cell.Count() != weights[cell.CellKey] {
				t.Fatalf("cell %v has %d rows, want %d", cell.CellKey, cell.Count(), weights[cell.CellKey])
			}
		}
		wantCounted(t, c)
	}

	add(0, sets)
	want(everyCell(c), sets)
	add(0, sets)
	changes := c.Freeze(spec)
	want(changes.Cells, sets)

	// The cells that have rows waiting are unsaved again, and so are not evicted.
	add(0, 10)
	c.saved = changes.State.Stamp
	c.Evict(true, nil, math.MaxInt)
	want(c.Freeze(spec).Cells, 10)

	add(1, sets)
	add(0, 10)
	horizons := NoHorizons
	horizons[0] = 1
	c.expire(horizons)
	want(everyCell(c), sets)
}

func everyCell(c *Contribution) Cells { return c.share(Everything, Spans{c.headSpan()}).cells() }

func wantCounted(t *testing.T, c *Contribution) {
	t.Helper()
	var want Size
	if c.backlog != nil {
		want.Bytes = c.backlog.bytes
	}
	for labels, s := range c.series {
		want.Bytes += seriesOverhead + len(labels)
		for found := range s.within(c.headSpan()) {
			want = want.Plus(Size{Cells: 1, Bytes: cellOverhead + found.sketch.MemoryBytes()})
		}
	}
	if c.head != want {
		t.Fatalf("the head counts %+v, and holds %+v", c.head, want)
	}
}

func wantSameCells(t *testing.T, spec *Spec, got, want Cells) {
	t.Helper()
	describe := func(cells Cells) (all []byte) {
		err := cells(t.Context(), func(cell Cell) (err error) {
			var fold Fold
			var result summaryv1.Result
			if err := fold.Add(nil, spec.Kind, cell); err != nil {
				return err
			}
			if err := fold.Answer(spec.Kind, Ask{Top: 20}, &result); err != nil {
				return err
			}
			all, err = spec.AppendSketch(fmt.Append(all, cell.CellKey, cell.Count(), &result), cell)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return all
	}
	if !bytes.Equal(describe(got), describe(want)) {
		t.Fatal("the cells differ")
	}
}

// BenchmarkApply adds a million rows a minute, in batches of 1,000.
func BenchmarkApply(b *testing.B) {
	const rows, batches = 1000, 1000
	for _, kind := range []string{"hybrid", "quantile"} {
		for _, sets := range []int{1, 1000, 10_000} {
			b.Run(fmt.Sprint(kind, "/", sets), func(b *testing.B) {
				spec, random, keys := minuteSpec(b, kind, nil, "host"), rand.New(rand.NewPCG(1, 1)), workload.Zipf(1, 1_000_000, 1.1)
				minute := make([]*Batch, batches)
				for i := range minute {
					message := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "host"}}}
					for row := range rows {
						if sets > 1 || row == 0 {
							message.Labels[0].Values = append(message.Labels[0].Values, fmt.Sprintf("h%05d", random.IntN(sets)))
						}
						if spec.Kind.Has(TakesItems) {
							message.Items = append(message.Items, workload.Item(keys()))
						} else {
							message.Values = append(message.Values, math.Exp(3+random.NormFloat64()))
						}
					}
					minute[i] = batchOf(b, spec, message)
				}
				for b.Loop() {
					c := NewContribution(Ledger{})
					for _, batch := range minute {
						c.apply(batch, 0, 1)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*batches), "ns/row")
			})
		}
	}
}

func TestAFoldCountsTheCopiesThatItKeepsOfStagedCells(t *testing.T) {
	spec, c := minuteSpec(t, "hybrid", nil), NewContribution(Ledger{})
	for minute := range int64(2 * stagedFolded) {
		c.apply(batchOf(t, spec, &summaryv1.Batch{Items: []string{"a"}, TimesUnixMs: []int64{60_000 * minute}}), 0, 1)
	}
	cells, err := everyCell(c).Gather(t.Context())
	var fold Fold
	for i, cell := range cells {
		if err = cmp.Or(err, fold.Add(nil, spec.Kind, cell)); (fold.bytes > 0) != (i >= stagedFolded) {
			t.Fatalf("%d cells count for %d bytes", i+1, fold.bytes)
		}
	}
	var result summaryv1.Result
	if err := cmp.Or(err, fold.Answer(spec.Kind, Ask{Top: 1}, &result)); err != nil || result.GetTop()[0].GetLow() != 2*stagedFolded {
		t.Errorf("got %v and %v", &result, err)
	}
}

func TestABatchMayHaveMoreLabelSetsThanABacklog(t *testing.T) {
	const sets = maxQueues + maxPieceRows
	spec, c := minuteSpec(t, "stats", nil, "host"), NewContribution(Ledger{})
	message := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "host"}}}
	for row := range 2 * sets {
		message.Labels[0].Values = append(message.Labels[0].Values, fmt.Sprint(row%sets))
		message.Values = append(message.Values, float64(row))
	}
	c.apply(batchOf(t, spec, message), 0, 1)

	cells, err := everyCell(c).Gather(t.Context())
	if err != nil || len(cells) != sets || c.Stamp != 1 || c.Version != 2*sets {
		t.Fatalf("got %d cells at stamp %d and version %d, and %v", len(cells), c.Stamp, c.Version, err)
	}
	for _, cell := range cells {
		got := statsMessage(StatsOf(cell.Sketch))
		if fmt.Sprint(int(got.GetMin())) != string(cell.Labels) || got.GetLast() != got.GetMin()+sets || cell.Count() != 2 {
			t.Fatalf("label set %s has %v", cell.Labels, got)
		}
	}
	wantCounted(t, c)
}
