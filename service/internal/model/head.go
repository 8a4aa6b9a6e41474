package model

import (
	"context"
	"slices"

	"github.com/summaryd/summaryd/summaries/exact"
)

// Stored is the cells of a contribution that are on disk, as of one moment. They come encoded, unless
// their kind keeps values.
type Stored interface {
	// Cells are those in some slots that pass a filter's labels.
	Cells(Filter, Spans) Cells
	// Find gives those that it has of some sorted keys, in no order.
	Find([]CellKey) Cells
	// From covers and counts those of one level from a slot on. It reads nothing, and cannot fail, if
	// that is the level's first.
	From(horizon int64) (Span, Size, error)
	// Totals are those of some slots of one level.
	Totals(Span) (Totals, error)
}

// Stored returns the contribution's cells on disk, or nil.
func (c *Contribution) Stored() Stored { return c.stored }

// SetStored replaces the stored cells by the same ones, or by fewer if the others have expired.
func (c *Contribution) SetStored(stored Stored) {
	_, size, _ := stored.From(NoHorizons[c.Levels.Top()])
	c.stored, c.storedWeight = stored, size.Weight
}

// Open gives a contribution with no cells those that were stored when it had a stamp.
func (c *Contribution) Open(stored Stored, stamp uint64) {
	c.SetStored(stored)
	c.Stamp, c.saved, c.savedBefore = stamp, stamp, stamp
	for _, first := range NoHorizons {
		span, _, _ := stored.From(first)
		c.cold = c.cold.With(span)
	}
}

// Cold covers the stored cells that are not in the head.
func (c *Contribution) Cold() Spans { return c.cold }

// Missing returns those of some keys whose cells are not in the head.
func (c *Contribution) Missing(keys []CellKey) []CellKey {
	return slices.DeleteFunc(slices.Clone(keys), func(key CellKey) bool { return c.find(key) != nil })
}

// Recall puts a decoded stored cell back in the head, unless it is there.
func (c *Contribution) Recall(stored Cell) {
	if c.find(stored.CellKey) == nil {
		_, keepsValues := stored.Sketch.(*exact.Sketch)
		s, stamp := c.seriesOf(stored.Labels), min(stored.Stamp, c.saved)
		s.stamp = max(s.stamp, stamp)
		c.insert(s, &cell{bucket: stored.Bucket, sketch: stored.Sketch, stamp: stamp, stored: true, paged: keepsValues})
	}
}

// RecallAll puts every stored cell in the head.
func (c *Contribution) RecallAll(ctx context.Context, spec *Spec) error {
	err := c.stored.Cells(Everything, Spans{AllBuckets})(ctx, func(stored Cell) error {
		stored, err := spec.Decoded(stored)
		if err == nil {
			c.Recall(stored)
		}
		return err
	})
	if err == nil {
		c.cold = nil
	}
	return err
}

// Evict drops saved cells from the head: all of them, or those that were not written between the last
// two checkpoints. It spares some slots. It stops after about so many cells, and reports whether it did.
func (c *Contribution) Evict(all bool, spared Spans, limit int) (more bool) {
	newest := c.savedBefore
	if all {
		newest = c.saved
	}
	goal := c.head.Cells - limit
	for _, s := range c.series {
		s.removeAll(c.headSpan(), func(found *cell) bool {
			evicted := found.stamp <= newest && !spared.Holds(found.bucket)
			if evicted {
				c.cold = c.cold.With(BucketSpan(found.bucket))
			}
			return evicted
		}, c.remove)
		if c.head.Cells <= goal {
			return true
		}
	}
	if c.head.Cells == 0 {
		c.series, c.headSpans = map[LabelSet]*series{}, [MaxLevels]Span{}
	}
	return false
}

// Age lets the cells that were written before the last checkpoint count as unused, as another one would.
func (c *Contribution) Age() { c.savedBefore = c.saved }

// ForgetChanges frees the notes of what has changed, in a contribution that is never saved.
func (c *Contribution) ForgetChanges() {
	for _, s := range c.changed {
		s.changed = false
	}
	c.changed = nil
	clear(c.ledger.unsaved)
}
