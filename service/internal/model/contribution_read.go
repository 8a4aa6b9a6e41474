package model

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Part returns the contribution as it is once the buckets before a horizon have expired, with the cells
// that pass a filter. It takes a pointer to each, and leaves the rest of the work to the reader.
func (c *Contribution) Part(filter Filter, horizon int64) Part {
	part := Part{Ledger: c.Ledger(), Span: c.span, Size: c.Size()}
	if !c.span.Empty() && c.span.From < horizon {
		part.Span, part.Size = c.totals.from(horizon)
		part.Size.Bytes = c.Size().Bytes
	}
	filter.Span = filter.Span.Intersect(part.Span)
	runs := c.share(filter)
	sorted := sync.OnceFunc(func() { sortRuns(runs) })
	part.Cells = func(ctx context.Context, yield func(Cell) error) error {
		sorted()
		for _, run := range runs {
			if err := CellsOf(run.cells)(ctx, yield); err != nil {
				return err
			}
		}
		return nil
	}
	return part
}

// labelRun is the cells of one label set.
type labelRun struct {
	labels LabelSet
	cells  []Cell
}

// share returns the cells that pass a filter, in no order. Writers will leave their sketches alone.
func (c *Contribution) share(filter Filter) (runs []labelRun) {
	if filter.Span.Empty() {
		return nil
	}
	var cells []Cell
	if len(filter.Where) == 0 && filter.Span == c.span {
		cells = make([]Cell, 0, c.size.Cells)
	}
	for labels, s := range c.series {
		if !filter.passes(labels) {
			continue
		}
		cells = cells[len(cells):]
		for found := range s.within(filter.Span) {
			found.shared = true
			cells = append(cells, Cell{CellKey: CellKey{labels, found.bucket}, Sketch: found.sketch})
		}
		if len(cells) > 0 {
			runs = append(runs, labelRun{labels, cells})
		}
	}
	return runs
}

func sortRuns(runs []labelRun) {
	slices.SortFunc(runs, func(a, b labelRun) int { return cmp.Compare(a.labels, b.labels) })
	for _, run := range runs {
		slices.SortFunc(run.cells, func(a, b Cell) int { return cmp.Compare(a.Bucket, b.Bucket) })
	}
}

// totals is the cells and the weight in each bucket.
type totals map[int64]bucketTotal

type bucketTotal struct {
	cells  int
	weight uint64
}

func (t totals) add(bucket int64, cells int, weight uint64) {
	total := t[bucket]
	t[bucket] = bucketTotal{total.cells + cells, saturatingAdd(total.weight, weight)}
}

// from adds up the buckets from the given one on.
func (t totals) from(first int64) (span Span, size Size) {
	for bucket, total := range t {
		if bucket >= first {
			span = span.Union(Span{bucket, bucket + 1})
			size = size.Plus(Size{Cells: total.cells, Weight: total.weight})
		}
	}
	return span, size
}
