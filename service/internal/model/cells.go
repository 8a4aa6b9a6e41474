package model

import (
	"cmp"
	"context"
	"iter"
)

// cancelEvery is how many cells pass between two looks at a context.
const cancelEvery = 256

// Cell is a sketch that will not change, and its place.
type Cell struct {
	CellKey
	// Stamp is that of its last change on the node that holds it. It is 0 for a cell from elsewhere.
	Stamp  uint64
	Sketch Sketch
	// Shared means that the sketch is the head's, and was not made for this reader.
	Shared bool
	// A cell from a block has its bytes and its weight in place of a sketch, until Spec.Decoded.
	Encoded []byte
	Weight  uint64
}

// Count returns the cell's weight.
func (c Cell) Count() uint64 {
	if c.Sketch == nil {
		return c.Weight
	}
	return c.Sketch.Count()
}

// Compare orders cells by labels, then by bucket.
func (k CellKey) Compare(other CellKey) int {
	return cmp.Or(cmp.Compare(k.Labels, other.Labels), cmp.Compare(k.Bucket, other.Bucket))
}

// Cells calls yield with some cells of one origin, in order. It stops at the first error, or when the
// context ends.
type Cells func(ctx context.Context, yield func(Cell) error) error

// CellsOf yields cells that are in order.
func CellsOf(cells []Cell) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		for i, cell := range cells {
			if i%cancelEvery == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if err := yield(cell); err != nil {
				return err
			}
		}
		return nil
	}
}

// Gather returns all the cells.
func (cells Cells) Gather(ctx context.Context) (all []Cell, err error) {
	err = cells(ctx, func(cell Cell) error {
		all = append(all, cell)
		return nil
	})
	return all, err
}

// Where yields the cells whose keys pass.
func (cells Cells) Where(passes func(CellKey) bool) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		return cells(ctx, func(cell Cell) error {
			if !passes(cell.CellKey) {
				return nil
			}
			return yield(cell)
		})
	}
}

// With yields the cells and others of the same origin, in order. Where both have a cell, the other counts.
func (cells Cells) With(others Cells) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		var failure error
		next, stop := iter.Pull(func(pass func(Cell) bool) {
			failure = others(ctx, func(cell Cell) error {
				if !pass(cell) {
					return context.Canceled
				}
				return nil
			})
		})
		defer stop()
		other, more := next()
		yieldBefore := func(key CellKey) (err error) {
			for ; more && err == nil && other.Compare(key) < 0; other, more = next() {
				err = yield(other)
			}
			return cmp.Or(err, failure)
		}
		err := cells(ctx, func(cell Cell) error {
			if err := yieldBefore(cell.CellKey); err != nil || (more && other.CellKey == cell.CellKey) {
				return err
			}
			return yield(cell)
		})
		if err != nil {
			return err
		}
		return yieldBefore(CellKey{Labels: LastLabelSet})
	}
}
