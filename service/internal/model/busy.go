package model

import (
	"cmp"
	"slices"
)

// A silence that is longer than the rest of its range together lies across the middle of it. So it also
// lies across the middle of any share of the rows that has some on both sides, and each share need only
// say where the rows nearest to its own middle are.

// Silence returns the buckets of a range that have no rows at all and are more than half of it, if any
// are. The view's filter must have had FindsBusy.
func (v *View) Silence(within Span) Span {
	busy := slices.SortedFunc(slices.Values(v.Busy), func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var merged Spans
	for _, span := range busy {
		merged = merged.Append(span)
	}
	for _, quiet := range merged.Complement().Intersect(Spans{within}) {
		if 2*(quiet.To-quiet.From) > within.To-within.From {
			return quiet
		}
	}
	return Span{}
}

// unsavedBusy is Part.Busy for the rows that no checkpoint has saved.
func (c *Contribution) unsavedBusy(horizons Horizons) []Span {
	var extents [MaxLevels]Span
	for level := range c.Levels.Top() + 1 {
		extents[level], _ = c.unsaved[level].from(horizons[level])
	}
	return c.Levels.busy(extents, func(slots Span) Span {
		found, _ := c.unsaved[LevelOf(slots.From)].appendWithin(nil, slots).sorted().Sum()
		return found
	})
}

// storedBusy is Part.Busy for the rows on disk. Damage there fails no read: it counts as busy.
func (c Capture) storedBusy() []Span {
	if c.stored == nil {
		return nil
	}
	var extents [MaxLevels]Span
	for level := range c.part.Levels.Top() + 1 {
		extents[level], _, _ = c.stored.From(c.horizons[level]) // Figures has read the same.
	}
	return c.part.Levels.busy(extents, func(slots Span) Span {
		totals, err := c.stored.Totals(slots)
		if err != nil {
			return slots
		}
		found, _ := totals.Sum()
		return found
	})
}

// busy returns the buckets of each level's extent, less any gap across its middle. A level speaks only for
// the time before the finer ones. The function narrow returns some slots from their first row to their last.
func (l Levels) busy(extents [MaxLevels]Span, narrow func(slots Span) Span) (busy []Span) {
	var finer Span
	for level, slots := range extents[:l.Top()+1] {
		if !finer.Empty() {
			slots.To = min(slots.To, l.Slot(level, finer.From))
		}
		if slots.Empty() {
			continue
		}
		finer = finer.Union(l.Buckets(slots))
		middle := slots.From + (slots.To-slots.From)/2
		if before := nearest(Span{slots.From, middle}, middle, narrow); !before.Empty() {
			busy = append(busy, l.Buckets(Span{slots.From, before.To}))
		}
		if after := nearest(Span{middle, slots.To}, middle, narrow); !after.Empty() {
			busy = append(busy, l.Buckets(Span{after.From, slots.To}))
		}
	}
	return busy
}

// nearest searches some slots outward from one of their ends, and returns the first rows that it finds.
func nearest(slots Span, end int64, narrow func(Span) Span) (found Span) {
	for reach := int64(1); found.Empty() && !slots.Empty() && reach < 8*(slots.To-slots.From); reach *= 8 {
		found = narrow(slots.Intersect(Span{end - reach, end + reach}))
	}
	return found
}
