package model

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unsafe"
)

// share returns the head's cells that pass a filter's labels and lie in some slots.
func (c *Contribution) share(filter Filter, slots Spans) (runs labelRuns) {
	if len(slots) == 0 || filter.noCells {
		return runs
	}
	c.drain()
	add := func(s *series) {
		for _, span := range slots {
			for found := range s.within(span) {
				runs.add(s, found)
			}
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
	if len(filter.Where) == 0 && slots[0] == c.headSpans[0] {
		runs.all = make([]sharedCell, 0, c.head.Cells)
		runs.runs = make([]labelRun, 0, len(c.series))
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

// footprint is the memory of the cells, which are some of a head.
func (r labelRuns) footprint(head Size) Footprint {
	return Footprint{
		Pointers: cap(r.all)*int(unsafe.Sizeof(sharedCell{})) + cap(r.runs)*int(unsafe.Sizeof(labelRun{})),
		Sketches: head.Bytes / max(head.Cells, 1) * len(r.all),
	}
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
