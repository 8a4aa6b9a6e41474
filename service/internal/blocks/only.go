package blocks

import (
	"context"
	"slices"

	"github.com/summaryd/summaryd/service/internal/model"
)

// Only returns the run with just the cells that lie in some slots and are not erased.
func (r *Run) Only(ctx context.Context, w *Writer, slots model.Spans, eraser model.Eraser) (_ *Run, err error) {
	var kept []stretch
	for _, s := range r.stretches {
		switch within := (model.Spans{s.span}).Intersect(slots); {
		case len(within) == 0:
			w.Drop(r.with([]stretch{s}))
		case within[0] == s.span && !eraser.Touches(s.span):
			kept = append(kept, s)
		default:
			if kept, err = r.sift(ctx, w, kept, s, within, eraser); err != nil {
				return nil, err
			}
		}
	}
	return r.with(kept), nil
}

// sift appends to stretches what is left of an old one in each of some spans.
func (r *Run) sift(ctx context.Context, w *Writer, stretches []stretch, old stretch, slots model.Spans, eraser model.Eraser) ([]stretch, error) {
	index, err := r.store.index(old.index)
	if err != nil {
		return nil, r.damaged(old.span, err)
	}
	w.dropped.Blocks = append(w.dropped.Blocks, old.index)
	outs := make([]*stretchWriter, len(slots))
	for i := range outs {
		outs[i] = w.newStretch(model.Tally{})
	}
	for _, b := range index.blocks {
		records, err := r.recordsOf(ctx, b)
		if err != nil {
			return nil, err
		}
		left := slices.DeleteFunc(records, func(found record) bool { return !slots.Holds(found.Bucket) || eraser.Erases(found.CellKey) })
		if first := slots.Search(b.span.From); len(left) == len(records) && first == slots.Search(b.span.To-1) {
			err = outs[first].keepCounted(b, left)
		} else {
			w.dropped.Blocks = append(w.dropped.Blocks, b.id)
			for i := 0; i < len(left) && err == nil; i++ {
				err = outs[slots.Search(left[i].Bucket)].count(left[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(outs) && err == nil; i++ {
		stretches, err = outs[i].finish(stretches)
	}
	return stretches, err
}

func (r *Run) recordsOf(ctx context.Context, b block) (records []record, err error) {
	c := &cursor{run: r, filter: model.Everything, blocks: []block{b}}
	for {
		if more, err := c.next(ctx); !more {
			return records, err
		}
		records = append(records, c.record)
	}
}
