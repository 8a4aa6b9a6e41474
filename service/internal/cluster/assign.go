package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// origin is one origin in a read. Its part has the figures of all its copies together, and no cells.
type origin struct {
	model.Part
	// copies has one of the highest version first.
	copies []*copyOf
}

// copyOf is one holder's copy of an origin.
type copyOf struct {
	holder *holder
	model.Part
	// assigned says that it is to be read, in its Slots.
	assigned bool
	// since is the stamp up to which this node has had it.
	since  uint64
	totals model.Totals
}

// gather finds each origin's copies. Of those with the highest version it prefers this node's, since
// that moves nothing, and else that of the holder with the least to do.
func (r *read) gather() error {
	copies := map[model.Origin][]*copyOf{}
	for _, h := range r.holders {
		for _, part := range h.parts {
			copies[part.Origin] = append(copies[part.Origin], &copyOf{holder: h, Part: part})
		}
	}
	load := map[*holder]int{}
	r.origins = nil
	for _, id := range slices.SortedFunc(maps.Keys(copies), model.Origin.Compare) {
		all := copies[id]
		for i := 1; i < len(all); i++ {
			best, other := all[0], all[i]
			if err := best.CheckAgainst(other.History); err != nil {
				return fault.New(fault.OriginDiverged, "between %s and %s, %w", best.holder.name(), other.holder.name(), err)
			}
			lighter := best.holder.address != "" && load[other.holder] < load[best.holder]
			if other.Version > best.Version || (other.Version == best.Version && lighter) {
				all[0], all[i] = other, best
			}
		}
		all[0].assigned = true
		load[all[0].holder]++
		r.origins = append(r.origins, &origin{Part: all[0].Part, copies: all})
	}
	return nil
}

// contested returns the origins of which the first copy may lack what another has, or this node's may
// have much of it already, if thrifty is set.
func (r *read) contested(thrifty bool) []*origin {
	return slices.DeleteFunc(slices.Clone(r.origins), func(o *origin) bool {
		return !r.spec.Grid.Timed() || !slices.ContainsFunc(o.copies[1:], func(other *copyOf) bool {
			return !o.copies[0].covers(other) || (thrifty && other.holder.address == "")
		})
	})
}

// covers is true only if the other copy has no row that this one lacks.
func (c *copyOf) covers(other *copyOf) bool {
	if c.Version == other.Version && c.Extents == other.Extents && c.Size.Cells == other.Size.Cells && c.Size.Weight == other.Size.Weight {
		return true
	}
	// Where an origin is written, it lacks only what has expired.
	for level, extent := range other.Extents {
		if ours := c.Extents[level]; !extent.Empty() && (!c.Own || ours.Empty() || ours.From > extent.From) {
			return false
		}
	}
	return true
}

// assign gives each stretch of each origin to one holder. The node with the newest rows may keep the
// fewest days, so where copies differ, it asks what each holds.
func (r *read) assign(filter model.Filter, thrifty bool) error {
	if err := r.gather(); err != nil {
		return err
	}
	return r.weigh(r.contested(thrifty), filter)
}

// weigh asks for the totals of all copies of some origins, and divides each origin by them.
func (r *read) weigh(origins []*origin, filter model.Filter) error {
	if len(origins) == 0 {
		return nil
	}
	copies := map[*holder][]*copyOf{}
	for _, o := range origins {
		for _, c := range o.copies {
			copies[c.holder] = append(copies[c.holder], c)
		}
	}
	if err := r.fullRound(func(_ int, h *holder) error { return h.weigh(copies[h]) }); err != nil {
		return err
	}
	for _, o := range origins {
		if err := o.divide(filter); err != nil {
			return err
		}
	}
	return nil
}

// divide gives each slot to its heaviest copy, which is the newest.
func (o *origin) divide(filter model.Filter) (err error) {
	type bid struct {
		model.SlotTotal
		*copyOf
	}
	var bids []bid
	for _, c := range o.copies {
		for _, total := range c.totals {
			bids = append(bids, bid{total, c})
		}
		for level, extent := range c.Extents {
			o.Extents[level] = o.Extents[level].Union(extent)
		}
		o.Span = o.Span.Union(c.Span)
		o.Busy = slices.Concat(o.Busy, c.Busy)
		o.First, c.Slots = min(o.First, c.First), nil
	}
	distance := func(b bid) int { return min(len(b.holder.address), 1) }
	slices.SortStableFunc(bids, func(a, b bid) int {
		return cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(b.Weight, a.Weight), cmp.Compare(distance(a), distance(b)))
	})
	bids = slices.CompactFunc(bids, func(a, b bid) bool { return a.Slot == b.Slot })
	totals := make(model.Totals, len(bids))
	for i, won := range bids {
		totals[i] = won.SlotTotal
		slots := model.BucketSpan(won.Slot)
		if i > 0 && bids[i-1].copyOf == won.copyOf {
			slots.From = bids[i-1].Slot
		}
		won.Slots = won.Slots.Append(slots)
	}
	o.SetTotals(totals)
	if o.Slots, o.Coarse, err = o.Pick(filter); err != nil {
		return err
	}
	for _, c := range o.copies {
		c.Slots = c.Slots.Intersect(o.Slots)
		c.assigned = c.assigned || len(c.Slots) > 0
	}
	return nil
}

// assigned returns the copies that are to be read.
func (o *origin) assigned() []*copyOf {
	return slices.DeleteFunc(slices.Clone(o.copies), func(c *copyOf) bool { return !c.assigned })
}

// holding returns the figures of all origins.
func (r *read) holding() model.Holding {
	held := model.Holding{Spec: r.spec, Marks: r.marks, Horizon: model.AllBuckets.To}
	for _, o := range r.origins {
		held.Parts = append(held.Parts, o.Part)
	}
	for _, h := range r.holders {
		if h.spec != nil {
			held.Horizon = min(held.Horizon, h.horizon)
		}
	}
	return held
}
