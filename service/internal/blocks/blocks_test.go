package blocks

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a run in a real file, and a map of the cells that it should have. It caches nothing.
type rig struct {
	*rand.Rand
	t     *testing.T
	db    *storage.DB
	store *Store
	run   *Run
	want  map[model.CellKey]model.Cell
	noise *rand.ChaCha8
}

func newRig(t *testing.T, kind string) *rig {
	message := &summaryv1.Spec{}
	must(t, prototext.Unmarshal([]byte(kind+` labels:["a", "b"] bucket{seconds:1}`), message))
	spec, err := model.NewSpec(message)
	must(t, err)
	db, err := storage.Open(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	r := &rig{
		Rand: rand.New(rand.NewPCG(1, 2)), noise: rand.NewChaCha8([32]byte{}), t: t, db: db,
		run: &Run{owner: Owner{Summary: "s", Spec: spec, Origin: model.NewOrigin()}}, want: map[model.CellKey]model.Cell{},
	}
	r.reopen()
	return r
}

// reopen forgets all that is not on disk, but for the list of the run's stretches.
func (r *rig) reopen() {
	var err error
	r.store, err = Open(r.db, 0)
	must(r.t, err)
	r.run, err = r.store.NewRun(r.run.owner, r.run.Without(&Run{})...)
	must(r.t, err)
}

func (r *rig) drawKey(buckets model.Span) model.CellKey {
	labels := model.NewLabelSet([]string{fmt.Sprint(r.IntN(12)), fmt.Sprint(r.IntN(12))})
	return model.CellKey{Labels: labels, Bucket: buckets.From + r.Int64N(buckets.To-buckets.From)}
}

// drawCells returns sorted cells of random bytes, which blocks never look into.
func (r *rig) drawCells(count, maxBytes int, buckets model.Span) []model.Cell {
	cells := map[model.CellKey]model.Cell{}
	for range count {
		cell := model.Cell{CellKey: r.drawKey(buckets), Stamp: r.Uint64N(1000), Weight: 1 + r.Uint64N(9), Encoded: make([]byte, 1+r.IntN(maxBytes))}
		_, _ = r.noise.Read(cell.Encoded)
		cells[cell.CellKey] = cell
	}
	return sorted(cells)
}

func sorted(cells map[model.CellKey]model.Cell) []model.Cell {
	return slices.SortedFunc(maps.Values(cells), func(a, b model.Cell) int { return a.Compare(b.CellKey) })
}

func (r *rig) updated(w *Writer, cells []model.Cell) *Run {
	run, err := r.run.Update(r.t.Context(), w, &model.Changes{Cells: model.CellsOf(cells)})
	must(r.t, err)
	return run
}

func (r *rig) put(w *Writer, cells []model.Cell) {
	r.run = r.updated(w, cells)
	for _, cell := range cells {
		r.want[cell.CellKey] = cell
	}
}

func (r *rig) repack(w *Writer, horizon int64) {
	var err error
	r.run, err = r.run.Repack(r.t.Context(), w, horizonsAt(horizon))
	must(r.t, err)
}

func (r *rig) commit(change func(*Writer)) {
	w := r.store.NewWriter()
	defer w.Close()
	change(w)
	must(r.t, w.Commit(func(storage.Writer) error { return nil }))
}

func (r *rig) gather(cells model.Cells) []model.Cell {
	r.t.Helper()
	all, err := cells.Gather(r.t.Context())
	must(r.t, err)
	return all
}

func (r *rig) wantCells(got, want []model.Cell) {
	r.t.Helper()
	if !slices.EqualFunc(got, want, func(a, b model.Cell) bool {
		return a.CellKey == b.CellKey && a.Stamp == b.Stamp && a.Weight == b.Weight && bytes.Equal(a.Encoded, b.Encoded)
	}) {
		r.t.Fatalf("got %d cells that differ from the %d wanted", len(got), len(want))
	}
}

// check compares all that the run says of the buckets from a horizon on with the map.
func (r *rig) check(horizon int64) {
	r.t.Helper()
	maps.DeleteFunc(r.want, func(key model.CellKey, _ model.Cell) bool { return key.Bucket < horizon })
	all := sorted(r.want)
	r.wantCells(r.gather(r.run.Cells(model.Everything, horizonsAt(horizon).AllSlots())), all)
	var (
		span   model.Span
		weight uint64
	)
	for _, cell := range all {
		span = span.Union(model.BucketSpan(cell.Bucket))
		weight += cell.Weight
	}
	gotSpan, size, err := r.run.From(horizon)
	if err != nil || gotSpan != span || size.Cells != len(all) || size.Weight != weight {
		r.t.Fatalf("got %v, %+v and %v, want %v with %d cells of weight %d", gotSpan, size, err, span, len(all), weight)
	}
	r.checkFind(span)
	r.checkFilter(all, span)
}

func (r *rig) checkFind(span model.Span) {
	keys, want := map[model.CellKey]bool{}, map[model.CellKey]model.Cell{}
	for range 100 {
		key := r.drawKey(span)
		keys[key] = true
		if cell, found := r.want[key]; found {
			want[key] = cell
		}
	}
	got := r.gather(r.run.Find(slices.SortedFunc(maps.Keys(keys), model.CellKey.Compare)))
	slices.SortFunc(got, func(a, b model.Cell) int { return a.Compare(b.CellKey) })
	r.wantCells(got, sorted(want))
}

// checkFilter reads through a summary, which lets the filter skip blocks by their labels.
func (r *rig) checkFilter(all []model.Cell, span model.Span) {
	from := r.drawKey(span).Bucket
	filter := model.Filter{Span: model.Span{From: from, To: from + 1 + r.Int64N(span.To-from)}}
	for label := range 2 {
		if r.IntN(3) > 0 {
			filter.Where = append(filter.Where, model.LabelFilter{Label: label, Values: map[string]bool{"1": true, fmt.Sprint(r.IntN(12)): true}})
		}
	}
	owner := r.run.owner
	contribution := model.NewContribution(model.Ledger{History: model.History{Origin: owner.Origin, Version: 1}})
	contribution.Open(r.run, 0)
	parts, err := model.PartsOf(model.NewSummary(owner.Spec, owner.Origin, model.Writer{}, contribution).Capture(owner.Spec, filter, 0))
	must(r.t, err)
	r.wantCells(r.gather(parts[0].Cells), slices.DeleteFunc(all, func(cell model.Cell) bool {
		return !filter.Span.Holds(cell.Bucket) || !filter.Passes(cell.Labels)
	}))
}

func (r *rig) entries(table string) (count int) {
	must(r.t, r.db.Scan(table, func(_, _ []byte) error {
		count++
		return nil
	}))
	return count
}

// wantNoLeak checks that Collect leaves nothing for Sweep, and no list of garbage.
func (r *rig) wantNoLeak() {
	r.t.Helper()
	must(r.t, r.store.Collect(r.t.Context()))
	before := r.entries(blocksTable)
	must(r.t, r.store.Sweep(r.t.Context(), []*Run{r.run}))
	if leaked, lists := before-r.entries(blocksTable), r.entries(garbageTable)-1; leaked != 0 || lists != 0 {
		r.t.Fatalf("%d blocks leaked, and %d lists of garbage are left", leaked, lists)
	}
}

func TestARunAgreesWithAMap(t *testing.T) {
	r := newRig(t, "stats{}")
	var now, horizon int64 = 0, -20
	for range 80 {
		r.commit(func(w *Writer) {
			switch r.IntN(8) {
			case 0:
				horizon += r.Int64N(now-horizon)/4 + 1
				r.put(w, r.drawCells(1, 10, model.BucketSpan(now+1)))
				now += 2
				r.run = r.run.Expire(w, horizonsAt(horizon))
			case 1, 2:
				r.put(w, r.drawCells(1+r.IntN(40), 1+r.IntN(2*blockBytes), model.Span{From: horizon, To: now + 1}))
			default:
				r.put(w, r.drawCells(1+r.IntN(300), 2000, model.Span{From: now, To: now + 3}))
				now += 2 + r.Int64N(3)
			}
			r.repack(w, horizon)
		})
		if r.IntN(4) == 0 {
			r.reopen()
		}
		must(t, r.store.Collect(t.Context()))
		r.check(horizon)
	}
	r.wantNoLeak()
}

func TestALargeStretchIsCut(t *testing.T) {
	r := newRig(t, "stats{}")
	r.commit(func(w *Writer) {
		r.put(w, r.drawCells(4000, stretchBytes/500, model.Span{To: 200}))
		r.repack(w, 0)
	})
	for _, s := range r.run.stretches {
		if s.recordBytes > 2*stretchBytes {
			t.Errorf("a stretch has %d bytes", s.recordBytes)
		}
	}
	r.wantNoLeak()
	r.check(0)
}

func TestMoreStretchesThanStayOpenAreReadAndJoined(t *testing.T) {
	r := newRig(t, "stats{}")
	r.commit(func(w *Writer) {
		for bucket := int64(0); bucket < 2*(maxOpenBlocks+50); bucket += 2 {
			r.put(w, r.drawCells(20, 10, model.Span{From: bucket, To: bucket + 2}))
		}
	})
	r.check(0)
	r.commit(func(w *Writer) { r.repack(w, 0) })
	if left := len(r.run.stretches); left >= fanIn {
		t.Errorf("%d stretches are left", left)
	}
	r.wantNoLeak()
	r.check(0)
}

func TestAPinKeepsTheBlocksOfItsTime(t *testing.T) {
	r := newRig(t, "stats{}")
	rewrite := func(w *Writer) { r.put(w, r.drawCells(200, 1000, model.Span{To: 3})) }
	r.commit(rewrite)
	release, old, oldCells := r.store.Pin(), r.run, sorted(r.want)
	r.commit(rewrite)
	r.commit(rewrite)
	defer r.store.Pin()()
	must(t, r.store.Collect(t.Context()))
	r.wantCells(r.gather(old.Cells(model.Everything, model.Spans{model.AllBuckets})), oldCells)
	release()
	r.wantNoLeak()
	r.check(0)
}

func TestAWriterThatNeverCommitsLeaksNothing(t *testing.T) {
	for name, end := range map[string]func(*rig, *Writer){
		"closed":  func(_ *rig, w *Writer) { w.Close() },
		"crashed": func(r *rig, _ *Writer) { r.reopen() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "stats{}")
			r.commit(func(w *Writer) { r.put(w, r.drawCells(200, 1000, model.Span{To: 9})) })
			before, w := r.entries(blocksTable), r.store.NewWriter()
			r.updated(w, r.drawCells(400, transactionBytes/100, model.Span{To: 20}))
			if r.entries(blocksTable) == before {
				t.Fatal("no block reached the file")
			}
			end(r, w)
			r.wantNoLeak()
			r.check(0)
		})
	}
}

// addValues adds some values to one exact cell, in a summary and in a map.
func (r *rig) addValues(summary *model.Summary, want map[model.CellKey][]float64) {
	label, bucket := fmt.Sprint(r.IntN(2)), r.Int64N(5)
	message := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: "a", Values: []string{label}}, {Name: "b", Values: []string{label}}}}
	for range 1 + r.IntN(1<<r.IntN(16)) {
		message.Values = append(message.Values, r.Float64())
		message.TimesUnixMs = append(message.TimesUnixMs, 1000*bucket)
	}
	encoded, err := proto.Marshal(message)
	must(r.t, err)
	batch, err := model.ReadBatch(encoded, r.run.owner.Spec)
	must(r.t, err)
	summary.Apply(batch, 0, 1, "")
	key := model.CellKey{Labels: model.NewLabelSet([]string{label, label}), Bucket: bucket}
	want[key] = append(want[key], message.GetValues()...)
}

func (r *rig) wantValues(want map[model.CellKey][]float64) {
	r.t.Helper()
	got := map[model.CellKey][]float64{}
	for _, cell := range r.gather(r.run.Cells(model.Everything, model.Spans{model.AllBuckets})) {
		got[cell.CellKey] = slices.Concat(model.SortedRuns(cell.Sketch)...)
	}
	if !maps.EqualFunc(got, want, func(a, b []float64) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}) {
		r.t.Fatal("the stored values are not those wanted")
	}
}

func TestExactCellsGrowByPages(t *testing.T) {
	r := newRig(t, "exact{}")
	spec := r.run.owner.Spec
	summary, want := model.NewSummary(spec, r.run.owner.Origin, model.Writer{}), map[model.CellKey][]float64{}
	for range 40 {
		r.addValues(summary, want)
		changes, frozen := summary.OwnContribution().Freeze(spec), maps.Clone(want)
		r.addValues(summary, want) // Writes go on during a checkpoint.
		if r.IntN(4) == 0 {
			continue // It has failed.
		}
		r.commit(func(w *Writer) {
			var err error
			r.run, err = r.run.Update(t.Context(), w, changes)
			must(t, err)
			r.repack(w, 0)
		})
		changes.Saved(r.run)
		r.wantValues(frozen)
	}
	must(t, r.run.Verify(t.Context()))
	r.wantNoLeak()
}

func horizonsAt(bucket int64) model.Horizons {
	horizons := model.NoHorizons
	horizons[0] = max(horizons[0], bucket)
	return horizons
}
