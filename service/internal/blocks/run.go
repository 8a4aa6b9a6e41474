package blocks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Owner says whose cells a run holds.
type Owner struct {
	Summary string
	Spec    *model.Spec
	Origin  model.Origin
	Levels  model.Levels
}

// Run is the stored cells of one origin. It never changes. Reading it needs a pin that is older than
// its replacement.
type Run struct {
	store *Store
	owner Owner
	// stretches are in order.
	stretches []stretch
}

type stretch struct {
	index       uint64
	span        model.Span
	size        model.Size
	stamp       uint64
	recordBytes int
}

func sortStretches(stretches []stretch) []stretch {
	slices.SortFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.span.From, b.span.From) })
	return stretches
}

func (s stretch) level() int { return model.LevelOf(s.span.From) }

// NewRun returns the run that has the given stretches.
func (s *Store) NewRun(owner Owner, stretches ...*storev1.Stretch) (*Run, error) {
	r := &Run{store: s, owner: owner}
	for _, m := range stretches {
		r.stretches = append(r.stretches, stretch{
			index: m.GetIndex(), span: model.Span{From: m.GetFrom(), To: m.GetTo()}, stamp: m.GetStamp(), recordBytes: int(m.GetRecordBytes()),
			size: model.Size{Cells: int(m.GetCells()), Weight: m.GetWeight(), DiskBytes: int(m.GetBytes())},
		})
	}
	for i, one := range sortStretches(r.stretches) {
		if one.span.Empty() || (i > 0 && r.stretches[i-1].span.To > one.span.From) {
			return r, fmt.Errorf("the stretches of origin %s overlap", owner.Origin)
		}
	}
	return r, nil
}

// RunOf returns the run that a contribution was given, or an empty one.
func (s *Store) RunOf(owner Owner, stored model.Stored) *Run {
	if run, ok := stored.(*Run); ok {
		return run
	}
	return &Run{store: s, owner: owner}
}

func (r *Run) with(stretches []stretch) *Run {
	return &Run{store: r.store, owner: r.owner, stretches: stretches}
}

// Without returns the stretches that another run lacks, in the order of their indexes.
func (r *Run) Without(other *Run) (stretches []*storev1.Stretch) {
	shared := map[uint64]bool{}
	for _, s := range other.stretches {
		shared[s.index] = true
	}
	for _, s := range r.stretches {
		if !shared[s.index] {
			stretches = append(stretches, &storev1.Stretch{
				Index: s.index, From: s.span.From, To: s.span.To, Cells: uint64(s.size.Cells), Weight: s.size.Weight,
				Stamp: s.stamp, Bytes: uint64(s.size.DiskBytes), RecordBytes: uint64(s.recordBytes),
			})
		}
	}
	slices.SortFunc(stretches, func(a, b *storev1.Stretch) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) })
	return stretches
}

// search returns the first stretch that ends after a bucket.
func (r *Run) search(bucket int64) int {
	return sort.Search(len(r.stretches), func(i int) bool { return r.stretches[i].span.To > bucket })
}

func (r *Run) within(span model.Span) []stretch {
	later := r.stretches[r.search(span.From):]
	return later[:sort.Search(len(later), func(i int) bool { return later[i].span.From >= span.To })]
}

// Horizons returns what a spec holds of the run as of a time.
func (r *Run) Horizons(spec *model.Spec, asOfMs int64) model.Horizons {
	return spec.Held(r.owner.Levels, asOfMs)
}

// Empty reports whether the run has no cells.
func (r *Run) Empty() bool { return len(r.stretches) == 0 }

// From implements model.Stored.
func (r *Run) From(horizon int64) (span model.Span, size model.Size, err error) {
	for _, s := range r.within(model.LevelSlots(model.LevelOf(horizon))) {
		if s.span.From >= horizon {
			span = span.Union(s.span)
			size = size.Plus(s.size)
			continue
		}
		size.DiskBytes += s.size.DiskBytes
		if s.span.To <= horizon {
			continue
		}
		totals, err := r.Totals(model.Span{From: horizon, To: s.span.To})
		if err != nil {
			return span, size, err
		}
		keptSpan, keptSize := totals.Sum()
		span, size = span.Union(keptSpan), size.Plus(keptSize)
	}
	return span, size, nil
}

// Totals implements model.Stored.
func (r *Run) Totals(slots model.Span) (totals model.Totals, err error) {
	for _, s := range r.within(slots) {
		index, err := r.store.index(s.index)
		if err != nil {
			return nil, r.damaged(s.span, err)
		}
		totals = append(totals, index.totals.Within(slots)...)
	}
	return totals, nil
}

// Expire returns the run without the stretches that have wholly expired. It writes no block.
func (r *Run) Expire(w *Writer, horizons model.Horizons) *Run {
	var kept, expired []stretch
	for _, s := range r.stretches {
		if horizons.Keeps(s.span.To - 1) {
			kept = append(kept, s)
		} else {
			expired = append(expired, s)
		}
	}
	if len(expired) == 0 {
		return r
	}
	w.Drop(r.with(expired))
	return r.with(kept)
}

// damaged names the cells that an error has made unreadable.
func (r *Run) damaged(span model.Span, cause error) error {
	if _, known := errors.AsType[*fault.Error](cause); known {
		return cause
	}
	where := r.owner.Spec.Grid.RangeText(r.owner.Levels.Buckets(span))
	return fault.New(fault.DataLoss, "summary %s is damaged in origin %s%s: %w", r.owner.Summary, r.owner.Origin, where, cause)
}
