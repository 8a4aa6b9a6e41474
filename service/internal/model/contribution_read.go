package model

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unsafe"
)

// Capture is a contribution as it was at one moment. It is quick to take, and leaves the work to Part.
type Capture struct {
	head    Part
	stored  Stored
	horizon int64
	// cold passes the selected cells that may be only on disk.
	cold Filter
}

// Capture takes the cells that pass a filter and have not expired. It takes a pointer to each in the head.
func (c *Contribution) Capture(filter Filter, horizon int64) Capture {
	filter.Span = filter.Span.Intersect(Span{horizon, AllBuckets.To})
	shared := c.share(filter)
	head := Part{Ledger: c.Ledger(), Cells: shared.cells()}
	head.Footprint = Footprint{
		Pointers: cap(shared.all)*int(unsafe.Sizeof(sharedCell{})) + cap(shared.runs)*int(unsafe.Sizeof(labelRun{})),
		Sketches: c.head.Bytes / max(c.head.Cells, 1) * len(shared.all),
	}
	head.Span, head.Size = c.unsaved.from(horizon)
	head.Size.Bytes = c.Load().Bytes
	filter.Span = c.cold.Within(filter.Span)
	if c.stored != nil && !filter.Span.Empty() {
		head.Footprint.Pointers += len(shared.all) * int(unsafe.Sizeof(Cell{})) // An overlay gathers them.
	}
	return Capture{head: head, stored: c.stored, horizon: horizon, cold: filter}
}

// Part joins the head and the stored cells. It may read an index from disk.
func (c Capture) Part() (Part, error) {
	part := c.head
	if c.stored == nil {
		return part, nil
	}
	span, size, err := c.stored.From(c.horizon)
	part.Span = part.Span.Union(span)
	part.Size = part.Size.Plus(size)
	if !c.cold.Span.Empty() {
		part.Cells = overlay(c.head.Cells, c.stored.Cells(c.cold))
	}
	return part, err
}

// PartsOf returns the part of each capture.
func PartsOf(captures []Capture) (parts []Part, err error) {
	parts = make([]Part, len(captures))
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = captures[i].Part()
	}
	return parts, err
}

// overlay yields the cells of the head, and the stored ones that it lacks.
func overlay(head, stored Cells) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		rest, err := head.Gather(ctx)
		if err != nil {
			return err
		}
		err = stored(ctx, func(cell Cell) error {
			for len(rest) > 0 {
				order, next := rest[0].Compare(cell.CellKey), rest[0]
				if order > 0 {
					break
				}
				rest = rest[1:]
				if err := yield(next); err != nil || order == 0 {
					return err
				}
			}
			return yield(cell)
		})
		if err != nil {
			return err
		}
		return CellsOf(rest)(ctx, yield)
	}
}

// share returns the head's cells that pass a filter.
func (c *Contribution) share(filter Filter) (runs labelRuns) {
	span := filter.Span.Intersect(c.headSpan)
	if span.Empty() {
		return runs
	}
	add := func(s *series) {
		for found := range s.within(span) {
			runs.add(s, found)
		}
	}
	if filter.exact {
		for _, labels := range filter.prefixes {
			if s := c.series[labels]; s != nil && filter.Passes(labels) {
				add(s)
			}
		}
		return runs
	}
	if len(filter.Where) == 0 && span == c.headSpan {
		runs.all = make([]sharedCell, 0, c.head.Cells)
	}
	for labels, s := range c.series {
		if filter.Passes(labels) {
			add(s)
		}
	}
	return runs
}

// labelRuns is cells of the head, those of one label set together.
type labelRuns struct {
	all  []sharedCell
	runs []labelRun
	last *series
}

type sharedCell struct {
	bucket int64
	stamp  uint64
	sketch Sketch
}

type labelRun struct {
	labels   LabelSet
	from, to int
}

// add takes a cell, whose sketch writers will then leave alone.
func (r *labelRuns) add(s *series, found *cell) {
	if s != r.last {
		r.last = s
		r.runs = append(r.runs, labelRun{labels: s.labels, from: len(r.all)})
	}
	found.shared = true
	r.all = append(r.all, sharedCell{found.bucket, found.stamp, found.sketch})
	r.runs[len(r.runs)-1].to = len(r.all)
}

// cells sorts them when they are first read, which needs no lock.
func (r labelRuns) cells() Cells {
	sort := sync.OnceFunc(func() {
		slices.SortFunc(r.runs, func(a, b labelRun) int { return cmp.Compare(a.labels, b.labels) })
		for _, run := range r.runs {
			slices.SortFunc(r.all[run.from:run.to], func(a, b sharedCell) int { return cmp.Compare(a.bucket, b.bucket) })
		}
	})
	return func(ctx context.Context, yield func(Cell) error) error {
		sort()
		count := 0
		for _, run := range r.runs {
			for _, cell := range r.all[run.from:run.to] {
				if count%cancelEvery == 0 && ctx.Err() != nil {
					return ctx.Err()
				}
				count++
				if err := yield(Cell{CellKey: CellKey{run.labels, cell.bucket}, Stamp: cell.stamp, Sketch: cell.sketch, Shared: true}); err != nil {
					return err
				}
			}
		}
		return nil
	}
}
