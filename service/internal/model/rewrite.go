package model

import (
	"context"
	"slices"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// Rewrite says what an origin is to be made of: the held copy without what marks erase, and the newer cells.
type Rewrite struct {
	Ledger
	First    int64
	Receipts Receipts
	// Taken is set unless only marks change the origin.
	Taken bool
	// Newer are the offered cells that are taken, and NewerCells their number.
	Newer      Cells
	NewerCells int
	size       Size
}

// Trimmed returns the rewrite of a held part that only marks change.
func (p Part) Trimmed() Rewrite {
	return Rewrite{Ledger: p.Ledger, First: p.First, Receipts: p.Receipts, Newer: CellsOf(nil)}
}

// Begin returns the origin with no cells, as the next state of a held copy, which may be the zero Receipt.
// Its stamp is at least the given one.
func (r Rewrite) Begin(held Receipt, stamp uint64) *Contribution {
	c := NewContribution(r.Ledger)
	c.First, c.Receipts, c.Stamp = r.First, r.Receipts, max(held.Stamp+1, stamp)
	if held.Copy != 0 {
		c.Copy = held.Copy
	}
	return c
}

// InMemory makes the origin from all cells of the held copy, which may be the zero Part.
func (r Rewrite) InMemory(ctx context.Context, spec *Spec, held Part) (*Contribution, error) {
	c := r.Begin(held.State, 0)
	cells := r.Newer.Stamped(c.Stamp)
	if held.Cells != nil {
		cells = held.Cells.With(cells)
	}
	return c, cells(ctx, func(cell Cell) error { return c.Insert(spec, cell) })
}

// TakeHead gives a contribution the head of its last state, which had all cells there, with some newer ones.
// That state must not be used again.
func (c *Contribution) TakeHead(last *Contribution, newer []Cell) {
	c.series, c.head, c.headSpans, c.cold = last.series, last.head, last.headSpans, nil
	for _, cell := range newer {
		if old := c.find(cell.CellKey); old != nil {
			c.remove(c.series[cell.Labels], old)
		}
		c.Recall(cell)
	}
}

// maxVicinity is the most cells for which it pays to look up where they lie.
const maxVicinity = 1 << 16

// vicinity returns a filter and slots that pass the part's cells in any copy of its origin, and few others.
func (p Part) vicinity(ctx context.Context) (filter Filter, slots Spans, err error) {
	if p.Size.Cells > maxVicinity {
		return Everything, Spans{AllBuckets}, nil
	}
	filter = Filter{prefixes: []LabelSet{}, exact: true}
	err = p.Cells(ctx, func(cell Cell) error {
		filter.prefixes = append(filter.prefixes, cell.Labels)
		filter.Span = filter.Span.Union(p.Levels.Buckets(BucketSpan(cell.Bucket)))
		slots = slots.With(BucketSpan(cell.Bucket))
		return nil
	})
	filter.prefixes = slices.Compact(filter.prefixes)
	return filter, slots, err
}

// Contribution reads a part of a view into memory, without what has expired. It calls grown
// after each cell, which may refuse the size or move cells to disk.
func (p Part) Contribution(ctx context.Context, spec *Spec, horizons Horizons, grown func(*Contribution) error) (*Contribution, error) {
	c := NewContribution(p.Ledger)
	return c, p.Cells.Stamped(0)(ctx, func(cell Cell) (err error) {
		if !horizons.Keeps(cell.Bucket) {
			return nil
		}
		if cell, err = spec.Decoded(cell); err == nil {
			err = c.Insert(spec, cell)
		}
		if err != nil {
			return fault.New(fault.InvalidSnapshot, "the snapshot is damaged: %w; make another with serialize", err)
		}
		return grown(c)
	})
}
