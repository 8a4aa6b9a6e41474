package model

import "slices"

// Coarse is some buckets whose finer cells are gone.
type Coarse struct {
	Buckets Span
	// Width is that of the cells that are left, in buckets.
	Width int64
}

// Pick returns the slots of the part that a filter needs: the coarsest that fit, and finer ones at the
// edges. Where the finer ones are gone it takes the coarser, and says so.
func (p Part) Pick(filter Filter) (Spans, []Coarse, error) {
	if filter.Fits == nil {
		return p.Levels.AllSlots(filter.Span), nil, nil
	}
	pieces := filter.Pieces
	if pieces == nil {
		pieces = []Span{filter.Span}
	}
	k, top := picker{part: p, fits: filter.Fits}, p.Levels.Top()
	for _, piece := range pieces {
		if top == 0 {
			k.slots[0] = k.slots[0].Append(p.Levels.Slots(0, piece))
		} else if err := k.pick(top, piece.Intersect(p.Levels.Buckets(p.Extents[top]))); err != nil {
			return nil, nil, err
		}
	}
	return slices.Concat(k.slots[:]...), k.coarse, nil
}

type picker struct {
	part   Part
	fits   func(width int64, buckets Span) bool
	slots  [MaxLevels]Spans
	coarse []Coarse
}

// pick covers some buckets with cells of a level, or of finer ones.
func (k *picker) pick(level int, buckets Span) error {
	if buckets.Empty() {
		return nil
	}
	width := k.part.Levels.Width(level)
	whole := Span{FloorDiv(buckets.From+width-1, width) * width, FloorDiv(buckets.To, width) * width}
	if level > 0 && (whole.Empty() || !k.fits(width, whole)) {
		return k.split(level, buckets)
	}
	if err := k.split(level, Span{buckets.From, whole.From}); err != nil {
		return err
	}
	k.slots[level] = k.slots[level].Append(k.part.Levels.Slots(level, whole))
	return k.split(level, Span{whole.To, buckets.To})
}

// split covers some buckets with cells finer than a level, wherever their counts add up to its own.
func (k *picker) split(level int, buckets Span) error {
	if buckets.Empty() {
		return nil
	}
	levels := k.part.Levels
	slots := levels.Slots(level, buckets)
	coarser, err := k.part.Totals(slots)
	if err != nil {
		return err
	}
	finer, err := k.part.Totals(levels.Slots(level-1, levels.Buckets(slots)))
	if err != nil {
		return err
	}
	for _, total := range coarser {
		cell := levels.Buckets(BucketSpan(total.Slot))
		if _, size := finer.Within(levels.Slots(level-1, cell)).Sum(); size.Weight == total.Weight {
			continue
		}
		if err := k.pick(level-1, Span{buckets.From, cell.From}); err != nil {
			return err
		}
		k.slots[level] = k.slots[level].Append(BucketSpan(total.Slot))
		k.noteCoarse(Coarse{cell, levels.Width(level)})
		buckets.From = cell.To
	}
	return k.pick(level-1, buckets)
}

func (k *picker) noteCoarse(next Coarse) {
	if last := len(k.coarse) - 1; last >= 0 && k.coarse[last].Width == next.Width && k.coarse[last].Buckets.To == next.Buckets.From {
		k.coarse[last].Buckets.To = next.Buckets.To
	} else {
		k.coarse = append(k.coarse, next)
	}
}

// findSpan narrows each end of the coarsest cells' extent to the finer cells there.
func (p Part) findSpan() Span {
	if p.Extents[p.Levels.Top()].Empty() {
		return Span{}
	}
	first := p.narrow(func(buckets Span) int64 { return buckets.From })
	last := p.narrow(func(buckets Span) int64 { return buckets.To - 1 })
	return Span{first, last + 1}
}

func (p Part) narrow(end func(buckets Span) int64) int64 {
	bucket := end(p.Levels.Buckets(p.Extents[p.Levels.Top()]))
	for level := p.Levels.Top(); level > 0 && !p.Extents[level-1].Empty(); level-- {
		slot, finer := p.Levels.Slot(level, bucket), end(p.Levels.Buckets(p.Extents[level-1]))
		// Only a merge can leave finer cells that lack some of the rows.
		if p.Levels.Slot(level, finer) != slot || (!p.Own && !p.addsUp(slot)) {
			break
		}
		bucket = finer
	}
	return bucket
}

// addsUp reports whether the level below a slot has all its rows. Damage there fails no read: it only widens the span.
func (p Part) addsUp(slot int64) bool {
	coarser, coarserErr := p.Totals(BucketSpan(slot))
	finer, finerErr := p.Totals(p.Levels.Slots(LevelOf(slot)-1, p.Levels.Buckets(BucketSpan(slot))))
	_, want := coarser.Sum()
	_, got := finer.Sum()
	return coarserErr == nil && finerErr == nil && got.Weight == want.Weight
}
