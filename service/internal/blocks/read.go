package blocks

import (
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"sort"

	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxOpenBlocks is how many blocks a read holds at once. One that spans more stretches reads them again.
const maxOpenBlocks = 1024

// cursors is a heap by labels, and then by time.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].record.Compare(h[j].record.CellKey) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }
func (h *cursors) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// records calls yield with those in some slots that pass a filter's labels, in order.
func (r *Run) records(ctx context.Context, filter model.Filter, slots model.Spans, yield func(record) error) error {
	var open cursors
	for _, filter.Span = range slots {
		for _, s := range r.within(filter.Span) {
			if !filter.PassesStamp(s.stamp) {
				continue
			}
			c, err := r.cursor(s, filter)
			if err != nil {
				return err
			}
			if more, err := c.next(ctx); err != nil {
				return err
			} else if more {
				heap.Push(&open, c)
			}
			c.parks = len(open) > maxOpenBlocks
			if c.parks {
				c.park()
			}
		}
	}
	for len(open) > 0 {
		more, err := open[0].series(ctx, yield)
		switch {
		case err != nil:
			return err
		case !more:
			heap.Pop(&open)
		case open[0].parks:
			open[0].park()
			fallthrough
		default:
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// series yields the records of one label set, and reports whether more follow.
func (c *cursor) series(ctx context.Context, yield func(record) error) (more bool, err error) {
	labels := c.record.Labels
	for more = true; more && err == nil && c.record.Labels == labels; {
		if err = yield(c.record); err == nil {
			more, err = c.next(ctx)
		}
	}
	return more, err
}

func (r record) cell() model.Cell {
	return model.Cell{CellKey: r.CellKey, Stamp: r.stamp, Encoded: r.data, Weight: r.weight}
}

// Cells implements model.Stored.
func (r *Run) Cells(filter model.Filter, slots model.Spans) model.Cells {
	return func(ctx context.Context, yield func(model.Cell) error) error {
		var stretches int
		for _, span := range slots {
			stretches += len(r.within(span))
		}
		account, openBytes := budget.Of(ctx), min(stretches, maxOpenBlocks)*blockBytes
		defer account.Give(openBytes)
		if err := account.Take(openBytes); err != nil {
			return err
		}
		if r.owner.Spec.Kind.Has(model.KeepsValues) {
			return r.exactCells(ctx, filter, slots, yield)
		}
		return r.records(ctx, filter, slots, func(found record) error { return yield(found.cell()) })
	}
}

// exactCells joins each cell with its pages.
func (r *Run) exactCells(ctx context.Context, filter model.Filter, slots model.Spans, yield func(model.Cell) error) error {
	var (
		head   record
		reader *model.CellReader
	)
	err := r.records(ctx, filter, slots, func(found record) (err error) {
		if (found.page == 0) != (reader == nil) {
			err = errStrayPage
		} else if found.page == 0 {
			head = found
			reader, err = r.owner.Spec.ReadCell(found.CellKey, found.data)
		} else {
			values := make([]float64, len(found.data)/8)
			_, _ = binary.Decode(found.data, binary.LittleEndian, values) // The data has that many.
			err = reader.AddPage(values)
		}
		if err != nil || reader.WantsPage() {
			return r.damagedAt(found.Bucket, err)
		}
		cell, err := reader.Cell()
		if reader = nil; err != nil {
			return r.damagedAt(found.Bucket, err)
		}
		cell.Stamp = head.stamp
		return yield(cell)
	})
	if err == nil && reader != nil {
		return r.damagedAt(head.Bucket, errStrayPage)
	}
	return err
}

var errStrayPage = errors.New("the pages of values do not fit their cells")

func (r *Run) damagedAt(bucket int64, err error) error {
	if err == nil {
		return nil
	}
	return r.damaged(model.BucketSpan(bucket), err)
}

// Find implements model.Stored.
func (r *Run) Find(keys []model.CellKey) model.Cells {
	return func(ctx context.Context, yield func(model.Cell) error) error {
		byStretch := map[int][]model.CellKey{}
		for _, wanted := range keys {
			if i := r.search(wanted.Bucket); i < len(r.stretches) && r.stretches[i].span.Holds(wanted.Bucket) {
				byStretch[i] = append(byStretch[i], wanted)
			}
		}
		for i, keys := range byStretch {
			if err := r.find(ctx, r.stretches[i], keys, yield); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r *Run) find(ctx context.Context, s stretch, keys []model.CellKey, yield func(model.Cell) error) error {
	index, err := r.store.index(s.index)
	if err != nil {
		return r.damaged(s.span, err)
	}
	var (
		c    *cursor
		more bool
	)
	current := -1
	for _, wanted := range keys {
		// A checkpoint would rewrite this block even if the cell is not in it, so damage must show now.
		i := max(sort.Search(len(index.blocks), func(i int) bool { return index.blocks[i].first.Compare(wanted) > 0 })-1, 0)
		if i != current {
			current, c = i, &cursor{run: r, filter: model.Everything, cached: true, blocks: index.blocks[i : i+1]}
			more, err = c.next(ctx)
		}
		for more && err == nil && c.record.Compare(wanted) < 0 {
			more, err = c.next(ctx)
		}
		if more && err == nil && c.record.CellKey == wanted {
			err = yield(c.record.cell())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify reads and decodes every cell, and compares them with what the indexes say.
func (r *Run) Verify(ctx context.Context) error {
	for _, s := range r.stretches {
		found := model.Tally{}
		err := r.with([]stretch{s}).Cells(model.Everything, model.Spans{model.AllBuckets})(ctx, func(cell model.Cell) error {
			cell, err := r.owner.Spec.Decoded(cell)
			if err == nil {
				found.Add(cell.Bucket, model.Total{Cells: 1, Weight: cell.Sketch.Count()})
			}
			return r.damagedAt(cell.Bucket, err)
		})
		if err != nil {
			return err
		}
		index, err := r.store.index(s.index)
		if span, size := found.From(model.AllBuckets.From); err != nil || !maps.Equal(found, index.tally()) || span != s.span || size.Cells != s.size.Cells || size.Weight != s.size.Weight {
			return r.damaged(s.span, cmp.Or(err, errors.New("the cells are not those that were written")))
		}
	}
	return nil
}
