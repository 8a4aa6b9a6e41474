package model

import "maps"

// Size is how much a summary, or a part of one, holds.
type Size struct {
	Cells  int
	Weight uint64
	// Bytes is in memory, and DiskBytes in blocks.
	Bytes, DiskBytes int
}

// Plus returns the sum of two sizes. The weight stops at the largest uint64.
func (s Size) Plus(other Size) Size {
	return Size{s.Cells + other.Cells, saturatingAdd(s.Weight, other.Weight), s.Bytes + other.Bytes, s.DiskBytes + other.DiskBytes}
}

// Total is the cells of one bucket, and their weight.
type Total struct {
	Cells  int
	Weight uint64
}

// Size returns the total as a size.
func (t Total) Size() Size { return Size{Cells: t.Cells, Weight: t.Weight} }

// Totals has the total of each bucket that has any weight.
type Totals map[int64]Total

// Add raises a bucket's total.
func (t Totals) Add(bucket int64, added Total) {
	total := t[bucket]
	t[bucket] = Total{total.Cells + added.Cells, saturatingAdd(total.Weight, added.Weight)}
}

// Subtract lowers a bucket's total.
func (t Totals) Subtract(bucket int64, less Total) {
	if total := t[bucket]; total.Weight > less.Weight {
		t[bucket] = Total{total.Cells - less.Cells, total.Weight - less.Weight}
	} else {
		delete(t, bucket)
	}
}

// From adds up the buckets from the given one on.
func (t Totals) From(first int64) (span Span, size Size) {
	for bucket, total := range t {
		if bucket >= first {
			span = span.Union(BucketSpan(bucket))
			size = size.Plus(total.Size())
		}
	}
	return span, size
}

// summedTotals keeps the sum of its totals at hand.
type summedTotals struct {
	Totals
	span Span
	size Size
}

func (t *summedTotals) add(bucket int64, added Total) {
	t.Add(bucket, added)
	t.span = t.span.Union(BucketSpan(bucket))
	t.size = t.size.Plus(added.Size())
}

func (t *summedTotals) subtract(less Totals) {
	for bucket, total := range less {
		t.Subtract(bucket, total)
	}
	t.span, t.size = t.From(AllBuckets.From)
}

func (t *summedTotals) dropBefore(horizon int64) {
	maps.DeleteFunc(t.Totals, func(bucket int64, _ Total) bool { return bucket < horizon })
	t.span, t.size = t.From(horizon)
}

func (t *summedTotals) from(horizon int64) (Span, Size) {
	if t.span.From >= horizon {
		return t.span, t.size
	}
	return t.From(horizon)
}
