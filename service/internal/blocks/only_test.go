package blocks

import (
	"maps"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/service/internal/model"
)

// drawSlots returns most of the slots of every level, with a few gaps among those of some buckets.
func (r *rig) drawSlots(buckets model.Span) model.Spans {
	var gaps model.Spans
	for _, level := range r.run.owner.Levels.AllSlots(buckets) {
		for slot := level.From; slot < level.To; slot++ {
			if r.IntN(8) == 0 {
				gaps = gaps.Append(model.Span{From: slot, To: slot + 1 + r.Int64N(2)})
			}
		}
	}
	return gaps.Complement()
}

// drawEraser returns marks on some buckets, and a test of its own for the cells that they erase.
func (r *rig) drawEraser(buckets model.Span) (model.Eraser, func(model.CellKey) bool) {
	owner, from := r.run.owner, r.drawKey(buckets).Bucket
	marked, named := model.Span{From: from, To: from + 1 + r.Int64N(3)}, map[model.LabelSet]bool{}
	var hashes []uint64
	for range r.IntN(3) * r.IntN(60) {
		labels := r.drawKey(buckets).Labels
		named[labels], hashes = true, append(hashes, owner.Origin.HashOf(labels))
	}
	slots := owner.Levels.AllSlots(marked)
	eraser := model.MarksOn(owner.Origin, marked, hashes).Eraser(model.History{Origin: owner.Origin, Levels: owner.Levels})
	return eraser, func(key model.CellKey) bool { return slots.Holds(key.Bucket) && (len(named) == 0 || named[key.Labels]) }
}

func (r *rig) drawLevels(buckets model.Span) (cells []model.Cell) {
	for _, slots := range r.run.owner.Levels.AllSlots(buckets) {
		cells = append(cells, r.drawCells(1+r.IntN(200), 1+r.IntN(3000), slots)...)
	}
	slices.SortFunc(cells, func(a, b model.Cell) int { return a.Compare(b.CellKey) })
	return cells
}

func (r *rig) only(w *Writer, run *Run, slots model.Spans, eraser model.Eraser) *Run {
	run, err := run.Only(r.t.Context(), w, slots, eraser)
	must(r.t, err)
	return run
}

// checkLevels compares the cells, and what the stretches and indexes say of each level, with the map.
func (r *rig) checkLevels() {
	r.t.Helper()
	r.wantCells(r.gather(r.run.Cells(model.Everything, model.Spans{model.AllBuckets})), sorted(r.want))
	for level := range model.MaxLevels {
		slots, want := model.LevelSlots(level), model.Tally{}
		for key, cell := range r.want {
			if slots.Holds(key.Bucket) {
				want.Add(key.Bucket, model.Total{Cells: 1, Weight: cell.Weight})
			}
		}
		totals, err := r.run.Totals(slots)
		must(r.t, err)
		got := model.Tally{}
		for _, total := range totals {
			got.Add(total.Slot, total.Total)
		}
		span, size, err := r.run.From(slots.From)
		must(r.t, err)
		if wantSpan, wantSize := want.From(slots.From); !maps.Equal(got, want) || span != wantSpan || size.Cells != wantSize.Cells || size.Weight != wantSize.Weight {
			r.t.Fatalf("level %d has %v in %v, of size %+v; want %v", level, got, span, size, want)
		}
		if !span.Empty() {
			r.checkFind(span)
		}
	}
}

func TestLevelsAreSiftedAsAMapIs(t *testing.T) {
	r := newRig(t, "stats{}")
	var err error
	r.run.owner.Levels, err = model.LevelsOf([]int64{3, 12})
	must(t, err)
	all := model.Span{From: -10, To: 1}
	for range 60 {
		r.commit(func(w *Writer) {
			switch r.IntN(6) {
			case 0:
				eraser, erases := r.drawEraser(all)
				r.run = r.only(w, r.run, model.Spans{model.AllBuckets}, eraser)
				maps.DeleteFunc(r.want, func(key model.CellKey, _ model.Cell) bool { return erases(key) })
			case 1:
				slots := r.drawSlots(all)
				eraser, erases := r.drawEraser(all)
				r.run = r.only(w, r.run, slots, eraser)
				maps.DeleteFunc(r.want, func(key model.CellKey, _ model.Cell) bool { return !slots.Holds(key.Bucket) || erases(key) })
			case 2:
				r.put(w, r.drawLevels(all))
			default:
				r.put(w, r.drawLevels(model.Span{From: all.To - 1, To: all.To + 2}))
				all.To += 2
			}
			if r.IntN(2) == 0 {
				r.repack(w, model.AllBuckets.From)
			}
		})
		r.reopen()
		must(t, r.store.Collect(t.Context()))
		r.checkLevels()
	}
	r.wantNoLeak()
}

func TestSiftedExactCellsKeepTheirPages(t *testing.T) {
	r := newRig(t, "exact{}")
	owner, buckets := r.run.owner, model.Span{To: 5}
	for range 8 {
		summary, want := model.NewSummary(owner.Spec, owner.Origin, model.Writer{}), map[model.CellKey][]float64{}
		r.commit(func(w *Writer) {
			w.Drop(r.run)
			r.run = r.run.with(nil)
			for range 4 {
				for range 8 {
					r.addValues(summary, want)
				}
				changes := summary.OwnContribution().Freeze(owner.Spec)
				var err error
				r.run, err = r.run.Update(t.Context(), w, changes)
				must(t, err)
				changes.Saved(r.run)
			}
		})
		slots, erased := r.drawSlots(buckets), model.NewLabelSet([]string{"1", "1"})
		marks := model.MarksOn(owner.Origin, model.Span{From: 1, To: 3}, []uint64{owner.Origin.HashOf(erased)})
		r.commit(func(w *Writer) { r.run = r.only(w, r.run, slots, marks.Eraser(model.History{Origin: owner.Origin})) })
		maps.DeleteFunc(want, func(key model.CellKey, _ []float64) bool {
			return !slots.Holds(key.Bucket) || (key.Labels == erased && (key.Bucket == 1 || key.Bucket == 2))
		})
		r.wantNoLeak()
		r.wantValues(want)
		must(t, r.run.Verify(t.Context()))
	}
}
