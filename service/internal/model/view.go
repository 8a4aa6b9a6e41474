package model

import (
	"cmp"
	"context"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Part is one origin of a summary as it was at one moment. Later writes do not reach it. A snapshot
// gives only its Ledger and Cells.
type Part struct {
	Ledger
	First int64
	// State is that of this copy, and Receipts are what it has had of others.
	State    Receipt
	Receipts Receipts
	// Own is set if the summary's updates went to it.
	Own bool
	// Extents and Size are those of all its cells that have not expired, the first in each level's slots.
	Extents [MaxLevels]Span
	Size    Size
	// Span is the buckets from its first row to its last, as finely as its levels tell.
	Span Span
	// Busy, if the filter asks, is a few spans of buckets that hold all its rows and leave out any long silence.
	Busy []Span
	// Erased is what the filter's marks have left out of Size.
	Erased Size

	// Cells are those that were selected, which lie in Slots.
	Cells  Cells
	Slots  Spans
	Coarse []Coarse
	// Select gives the cells of other slots in the filter's range, and Totals the totals of some of one level.
	Select    func(Spans) Cells
	Totals    func(Span) (Totals, error)
	Footprint Footprint
}

// Record returns the part's head, with its number of cells and its first bucket.
func (p Part) Record() *storev1.Contribution {
	record := p.Proto(p.Size.Cells)
	record.FirstBucket = &p.First
	return record
}

// FirstOf returns the first bucket in a contribution's record, or the lowest if it does not say.
func FirstOf(record *storev1.Contribution) int64 {
	return *cmp.Or(record.FirstBucket, &AllBuckets.From)
}

// AllTotals returns those of every level in some buckets, widened to whole cells of the coarsest.
func (p Part) AllTotals(buckets Span) (all Totals, err error) {
	for _, slots := range p.Levels.AllSlots(p.Levels.Widen(buckets)) {
		totals, err := p.Totals(slots)
		if err != nil {
			return nil, err
		}
		all = append(all, totals...)
	}
	return all, nil
}

// SetTotals gives the part the totals of cells that are elsewhere, and the size that those add up to.
func (p *Part) SetTotals(all Totals) {
	p.Totals = func(slots Span) (Totals, error) { return all.Within(slots), nil }
	p.Size.Cells, p.Size.Weight = 0, 0
	for level := range p.Levels.Top() + 1 {
		_, size := all.Within(LevelSlots(level)).Sum()
		p.Size = p.Size.Plus(p.Levels.count(level, size))
	}
}

// Holding is a summary as it was held at one moment.
type Holding struct {
	Spec *Spec
	// Parts are the origins that have been written to.
	Parts []Part
	Marks Marks
	// Horizon is the bucket before which rows had expired.
	Horizon int64
	// Dropped is as in Summary.
	Dropped Span
}

// View is the selected cells of a summary. One that comes from a stream can be read only once, and
// each part's cells only before the next part.
type View struct {
	Spec *Spec
	// Origins is the number of parts.
	Origins int
	Marks   Marks
	Horizon int64
	// Span covers the spans of all parts, and Coarse and Busy have those of all.
	Span   Span
	Coarse []Coarse
	Busy   []Span
	// SideBySide means that the cells of all parts may be read at once.
	SideBySide bool
	// Parts calls yield with each origin that has been written to, in order, and stops at the first error.
	Parts func(yield func(Part) error) error
}

// View returns the view of the parts.
func (h Holding) View() *View {
	slices.SortFunc(h.Parts, func(a, b Part) int { return a.Origin.Compare(b.Origin) })
	view := &View{Spec: h.Spec, Origins: len(h.Parts), Marks: h.Marks, Horizon: h.Horizon, SideBySide: true}
	for _, part := range h.Parts {
		view.Span = view.Span.Union(part.Span)
		view.Coarse = append(view.Coarse, part.Coarse...)
		view.Busy = append(view.Busy, part.Busy...)
	}
	view.Parts = func(yield func(Part) error) error {
		for _, part := range h.Parts {
			if err := yield(part); err != nil {
				return err
			}
		}
		return nil
	}
	return view
}

// Each calls yield with the cells in the order in which they combine: by origin, labels and slot. It
// gives each the first bucket that it covers in place of its slot.
func (v *View) Each(ctx context.Context, yield func(cell Cell, buckets Span) error) error {
	return v.Parts(func(part Part) error {
		levels := part.Levels
		return part.Cells(ctx, func(cell Cell) error {
			buckets := levels.Buckets(BucketSpan(cell.Bucket))
			cell.Bucket = buckets.From
			return yield(cell, buckets)
		})
	})
}

// Describe returns the figures and origins of a summary that has the given parts and so many marks.
func (s *Spec) Describe(name string, parts []Part, marks int, own func(Origin) bool) *summaryv1.Summary {
	var (
		size Size
		span Span
	)
	message := &summaryv1.Summary{Name: name, Spec: s.Proto(), Marks: uint32(marks)}
	for _, part := range parts {
		size = size.Plus(part.Size)
		span = span.Union(part.Span)
		origin := &summaryv1.Origin{
			Id: part.Origin.String(), Version: part.Version, Count: part.Size.Weight, Cells: uint64(part.Size.Cells), Own: own(part.Origin),
			Node: part.Node,
		}
		if part.ChangedMs != 0 {
			origin.Changed = Timestamp(part.ChangedMs)
		}
		for _, width := range part.Levels.Rollups() {
			origin.Rollups = append(origin.Rollups, Duration(width*s.Grid.WidthMs))
		}
		message.Origins = append(message.Origins, origin)
	}
	slices.SortFunc(message.Origins, func(a, b *summaryv1.Origin) int { return cmp.Compare(a.GetId(), b.GetId()) })
	message.Count, message.Cells, message.MemoryBytes = size.Weight, uint64(size.Cells), uint64(size.Bytes)
	message.DiskBytes = uint64(size.DiskBytes)
	if s.Grid.Timed() && !span.Empty() {
		message.Start, message.End = Timestamp(s.Grid.StartMs(span.From)), Timestamp(s.Grid.StartMs(span.To))
	}
	return message
}
