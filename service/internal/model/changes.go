package model

import (
	"maps"
	"slices"
)

// Changes is what the stored copy of a contribution lacked at one moment. Later writes do not reach it.
type Changes struct {
	History
	State    Receipt
	Receipts Receipts
	First    int64
	Stored   Stored
	Cells    Cells
	// RewrittenBytes is the memory of those cells that had been stored before.
	RewrittenBytes int
	// Places is to be written, and the places of Forgotten deleted.
	Places    Places
	Forgotten []Source

	tallies [MaxLevels]Tally
	// fresh has the values that the stored pages lack, for the cells that have any.
	fresh map[CellKey][]float64
	// counts has how many values each exact cell had.
	counts map[*cell]uint64
	source *Contribution
}

// Pages yields the pages to add to those that are stored for one of the cells.
func (ch *Changes) Pages(cell Cell) Pages {
	values, stored := ch.fresh[cell.CellKey]
	if !stored {
		return cell.Pages()
	}
	return pagesOf(values, cell.Sketch.Count()-uint64(len(values)))
}

// Changed reports whether Freeze would find anything.
func (c *Contribution) Changed() bool { return len(c.changed) > 0 || len(c.ledger.unsaved) > 0 }

// Freeze returns what has changed since the last changes that were saved. It takes a pointer to each
// such cell.
func (c *Contribution) Freeze(spec *Spec) *Changes {
	c.endBacklog()
	keepsValues := spec.Kind.Has(KeepsValues)
	ch := &Changes{
		History: c.History, State: c.State(), Receipts: c.Receipts, First: c.First, Stored: c.stored,
		fresh: map[CellKey][]float64{}, counts: map[*cell]uint64{}, source: c,
	}
	for level, unsaved := range c.unsaved {
		ch.tallies[level] = maps.Clone(unsaved.Tally)
	}
	ch.Places, ch.Forgotten = c.ledger.changes()
	var runs labelRuns
	for _, s := range c.changed {
		for found := range s.within(c.headSpan()) {
			if found.stamp <= c.saved {
				continue
			}
			if found.stored {
				ch.RewrittenBytes += found.sketch.MemoryBytes()
			}
			if found.paged {
				ch.fresh[CellKey{s.labels, found.bucket}] = c.fresh[found]
			}
			if keepsValues {
				ch.counts[found] = found.sketch.Count()
			}
			found.stored = true
			runs.add(s, found)
		}
	}
	ch.Cells = runs.cells()
	return ch
}

// Saved notes that the changes are on disk, among the given cells. The contribution's lock must be held.
func (ch *Changes) Saved(stored Stored) {
	c := ch.source
	c.SetStored(stored)
	c.savedBefore, c.saved = c.saved, ch.State.Stamp
	for level, tally := range ch.tallies {
		c.unsaved[level].subtract(tally)
	}
	c.ledger.saved(ch.Places, ch.Forgotten)
	c.changed = slices.DeleteFunc(c.changed, func(s *series) bool {
		s.changed = s.stamp > c.saved && !s.empty()
		return !s.changed
	})
	for found, count := range ch.counts {
		values, left := c.fresh[found], found.sketch.Count()-count
		delete(c.fresh, found)
		if left > 0 && uint64(len(values)) >= left {
			c.fresh[found] = slices.Clone(values[uint64(len(values))-left:])
		}
		found.paged = true
	}
}
