package model

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// Total is the cells of one slot, and their weight.
type Total struct {
	Cells  int
	Weight uint64
}

// Size returns the total as a size.
func (t Total) Size() Size { return Size{Cells: t.Cells, Weight: t.Weight} }

// Tally adds up the total of each slot that has any weight.
type Tally map[int64]Total

// Add raises a slot's total.
func (t Tally) Add(slot int64, added Total) {
	total := t[slot]
	t[slot] = Total{total.Cells + added.Cells, saturatingAdd(total.Weight, added.Weight)}
}

// Subtract lowers a slot's total.
func (t Tally) Subtract(slot int64, less Total) {
	if total := t[slot]; total.Weight > less.Weight {
		t[slot] = Total{total.Cells - less.Cells, total.Weight - less.Weight}
	} else {
		delete(t, slot)
	}
}

// From adds up the slots from the given one on.
func (t Tally) From(first int64) (span Span, size Size) {
	for slot, total := range t {
		if slot >= first {
			span = span.Union(BucketSpan(slot))
			size = size.Plus(total.Size())
		}
	}
	return span, size
}

// Totals returns the tally in order.
func (t Tally) Totals() Totals {
	totals := make(Totals, 0, len(t))
	for slot, total := range t {
		totals = append(totals, SlotTotal{slot, total})
	}
	return totals.sorted()
}

// SlotTotal is the total of a slot.
type SlotTotal struct {
	Slot int64
	Total
}

// Totals is those of some slots that have any weight, in order.
type Totals []SlotTotal

// TotalsOf reads what Columns returned, and reports whether the columns are of one length.
func TotalsOf(steps []int64, cells, weights []uint64) (totals Totals, ok bool) {
	if len(cells) != len(steps) || len(weights) != len(steps) {
		return nil, false
	}
	totals = make(Totals, len(steps))
	var slot int64
	for i, step := range steps {
		slot += step
		totals[i] = SlotTotal{slot, Total{int(cells[i]), weights[i]}}
	}
	return totals, true
}

// Columns returns the totals as messages hold them, each slot as its distance from the one before.
func (t Totals) Columns() (steps []int64, cells, weights []uint64) {
	var last int64
	for _, total := range t {
		steps = append(steps, total.Slot-last)
		cells = append(cells, uint64(total.Cells))
		weights = append(weights, total.Weight)
		last = total.Slot
	}
	return steps, cells, weights
}

func (t Totals) sorted() Totals {
	slices.SortFunc(t, func(a, b SlotTotal) int { return cmp.Compare(a.Slot, b.Slot) })
	return t
}

// Within returns those of some slots.
func (t Totals) Within(slots Span) Totals {
	t = t[sort.Search(len(t), func(i int) bool { return t[i].Slot >= slots.From }):]
	return t[:sort.Search(len(t), func(i int) bool { return t[i].Slot >= slots.To })]
}

// Sum covers and adds up the totals.
func (t Totals) Sum() (span Span, size Size) {
	for _, total := range t {
		size = size.Plus(total.Size())
	}
	if len(t) > 0 {
		span = Span{t[0].Slot, t[len(t)-1].Slot + 1}
	}
	return span, size
}

// Pair calls each with every slot that either side has, in order, and its totals on both.
func (t Totals) Pair(other Totals, each func(slot int64, ours, theirs Total)) {
	for len(t)+len(other) > 0 {
		switch {
		case len(other) == 0 || (len(t) > 0 && t[0].Slot < other[0].Slot):
			each(t[0].Slot, t[0].Total, Total{})
			t = t[1:]
		case len(t) == 0 || other[0].Slot < t[0].Slot:
			each(other[0].Slot, Total{}, other[0].Total)
			other = other[1:]
		default:
			each(t[0].Slot, t[0].Total, other[0].Total)
			t, other = t[1:], other[1:]
		}
	}
}

func (t Totals) plus(other Totals) (sum Totals) {
	if len(other) == 0 {
		return t
	}
	t.Pair(other, func(slot int64, a, b Total) {
		sum = append(sum, SlotTotal{slot, Total{a.Cells + b.Cells, saturatingAdd(a.Weight, b.Weight)}})
	})
	return sum
}

func (t Totals) minus(other Totals) (left Totals) {
	if len(other) == 0 {
		return t
	}
	t.Pair(other, func(slot int64, a, b Total) {
		if a.Weight > b.Weight {
			left = append(left, SlotTotal{slot, Total{a.Cells - b.Cells, a.Weight - b.Weight}})
		}
	})
	return left
}

// summedTally is that of one level, with its sum at hand.
type summedTally struct {
	Tally
	span Span
	size Size
}

func (t *summedTally) add(slot int64, added Total) {
	if t.Tally == nil {
		t.Tally = Tally{}
	}
	t.Add(slot, added)
	t.span = t.span.Union(BucketSpan(slot))
	t.size = t.size.Plus(added.Size())
}

func (t *summedTally) subtract(less Tally) {
	for slot, total := range less {
		t.Subtract(slot, total)
	}
	t.span, t.size = t.From(AllBuckets.From)
}

func (t *summedTally) dropBefore(horizon int64) {
	maps.DeleteFunc(t.Tally, func(slot int64, _ Total) bool { return slot < horizon })
	t.span, t.size = t.From(horizon)
}

func (t *summedTally) from(horizon int64) (Span, Size) {
	if t.span.From >= horizon {
		return t.span, t.size
	}
	return t.From(horizon)
}

// appendWithin appends the totals of some slots, in no order.
func (t *summedTally) appendWithin(totals Totals, slots Span) Totals {
	if slots = slots.Intersect(t.span); slots.Empty() {
		return totals
	}
	if slots.To-slots.From > int64(len(t.Tally)) {
		for slot, total := range t.Tally {
			if slots.Holds(slot) {
				totals = append(totals, SlotTotal{slot, total})
			}
		}
		return totals
	}
	for slot := slots.From; slot < slots.To; slot++ {
		if total, found := t.Tally[slot]; found {
			totals = append(totals, SlotTotal{slot, total})
		}
	}
	return totals
}
