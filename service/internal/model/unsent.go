package model

import "slices"

// Unsent is what another node lacks of one origin. The part has only a ledger and cells.
type Unsent struct {
	Part
	Delta
}

// Unsent returns what has changed in some slots of each origin since the states in had, which is by copy.
func (s *Summary) Unsent(had map[uint64]Receipt, slotsOf func(Levels) Spans) (unsent []Unsent) {
	for _, c := range s.all {
		since, until := had[c.Copy], c.State()
		if c.Version == 0 || (since.Stamp == until.Stamp && since.Version == until.Version) {
			continue
		}
		if since.Stamp >= until.Stamp || since.Version > until.Version {
			since = Receipt{} // The data directory is an old copy.
		}
		slots := slotsOf(c.Levels).Intersect(c.Extents())
		if len(slots) == 0 && since == (Receipt{}) {
			continue
		}
		places := slices.DeleteFunc(slices.Clone(c.ledger.places), func(place *Place) bool { return place.Version < since.Version })
		part := Part{Ledger: Ledger{c.History, places}, Cells: c.changedSince(s.Spec, since.Stamp, slots)}
		unsent = append(unsent, Unsent{part, Delta{since, until}})
	}
	return unsent
}

// State returns the receipt of a node that has had all of this copy.
func (c *Contribution) State() Receipt {
	return Receipt{Copy: c.Copy, Stamp: c.Stamp, Version: c.Version}
}

// Extents covers all cells, expired or not. It reads no disk.
func (c *Contribution) Extents() (extents Spans) {
	for level := range c.Levels.Top() + 1 {
		extent := c.headSpans[level]
		if c.stored != nil {
			stored, _, _ := c.stored.From(NoHorizons[level])
			extent = extent.Union(stored)
		}
		extents = extents.Append(extent)
	}
	return extents
}

// changedSince returns the cells in some slots that have a later stamp. It looks only at the series that
// are unsaved, and at the blocks that have such a stamp.
func (c *Contribution) changedSince(spec *Spec, stamp uint64, slots Spans) Cells {
	c.drain()
	var runs labelRuns
	add := func(s *series, stamp uint64) {
		for i := 0; s.stamp > stamp && i < len(slots); i++ {
			for found := range s.within(slots[i]) {
				if found.stamp > stamp {
					runs.add(s, found)
				}
			}
		}
	}
	// The older pages of an exact cell keep their stamps, so its blocks cannot be picked by those.
	if c.stored == nil || (spec.Kind.Has(KeepsValues) && stamp < c.saved) {
		for _, s := range c.series {
			add(s, stamp)
		}
		return runs.cells()
	}
	for _, s := range c.changed {
		add(s, max(stamp, c.saved))
	}
	if stamp >= c.saved {
		return runs.cells()
	}
	return c.stored.Cells(Filter{Span: AllBuckets, Since: stamp}, slots).With(runs.cells())
}
