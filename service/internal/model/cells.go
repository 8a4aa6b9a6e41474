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

// Since yields the cells with a later stamp, or all if it is 0.
func (cells Cells) Since(stamp uint64) Cells {
	filter := Filter{Since: stamp}
	return func(ctx context.Context, yield func(Cell) error) error {
		return cells(ctx, func(cell Cell) error {
			if !filter.PassesStamp(cell.Stamp) {
				return nil
			}
			return yield(cell)
		})
	}
}

// Stamped yields the cells with another stamp.
func (cells Cells) Stamped(stamp uint64) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		return cells(ctx, func(cell Cell) error {
			cell.Stamp = stamp
			return yield(cell)
		})
	}
}

// With yields the cells and others of the same origin, in order. Where both have a cell, the other counts.
func (cells Cells) With(others Cells) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		other := others.pull(ctx)
		defer other.stop()
		err := cells(ctx, func(cell Cell) error {
			if found, err := other.seek(cell.CellKey, yield); found || err != nil {
				return err
			}
			return yield(cell)
		})
		if err == nil {
			_, err = other.seek(CellKey{Labels: LastLabelSet}, yield)
		}
		return err
	}
}

// Beside calls yield with each cell, and that of the same key among some others or else the zero Cell.
func (cells Cells) Beside(ctx context.Context, others Cells, yield func(cell, other Cell) error) error {
	other := others.pull(ctx)
	defer other.stop()
	return cells(ctx, func(cell Cell) error {
		switch found, err := other.seek(cell.CellKey, func(Cell) error { return nil }); {
		case err != nil:
			return err
		case found:
			return yield(cell, other.cell)
		default:
			return yield(cell, Cell{})
		}
	})
}

// pulled steps through cells.
type pulled struct {
	cell    Cell
	more    bool
	failure error
	next    func() (Cell, bool)
	stop    func()
}

func (cells Cells) pull(ctx context.Context) *pulled {
	p := &pulled{}
	p.next, p.stop = iter.Pull(func(pass func(Cell) bool) {
		p.failure = cells(ctx, func(cell Cell) error {
			if !pass(cell) {
				return context.Canceled
			}
			return nil
		})
	})
	p.cell, p.more = p.next()
	return p
}

// seek calls passed with the cells before a key, and reports whether the next one has that key.
func (p *pulled) seek(key CellKey, passed func(Cell) error) (found bool, err error) {
	for ; p.more && err == nil && p.cell.Compare(key) < 0; p.cell, p.more = p.next() {
		err = passed(p.cell)
	}
	return p.more && p.cell.CellKey == key, cmp.Or(err, p.failure)
}
