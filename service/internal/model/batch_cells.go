package model

import (
	"slices"
	"strings"
)

// Span covers the buckets that the batch's rows go to.
func (b *Batch) Span() Span {
	switch grid := b.Spec.Grid; {
	case b.Rows == 0:
		return Span{}
	case grid.Timed() && len(b.times) > 0:
		return Span{grid.BucketAt(slices.Min(b.times)), grid.BucketAt(slices.Max(b.times)) + 1}
	case len(b.bins) > 0:
		return Span{slices.Min(b.bins), slices.Max(b.bins) + 1}
	default:
		return BucketSpan(b.bucket(0))
	}
}

// Keys returns the cells that the rows go to, in no order. It leaves out the buckets that keep refuses,
// and rows that have expired or weigh nothing.
func (b *Batch) Keys(keep func(bucket int64) bool) (keys []CellKey) {
	horizon := b.Spec.Horizon(b.TrustedMs)
	seen := map[CellKey]bool{}
	for s := range b.stretches(0) {
		if s.bucket >= horizon && keep(s.bucket) && !seen[CellKey{s.labels, s.bucket}] && b.writtenRows(s) > 0 {
			key := CellKey{LabelSet(strings.Clone(string(s.labels))), s.bucket}
			seen[key] = true
			keys = append(keys, key)
		}
	}
	return keys
}

// Weight returns what the rows from the given one on weigh, without those that have expired.
func (b *Batch) Weight(from int) (weight uint64) {
	horizon := b.Spec.Horizon(b.TrustedMs)
	for s := range b.stretches(from) {
		if s.bucket >= horizon {
			weight = saturatingAdd(weight, b.weightOf(s.from, s.to))
		}
	}
	return weight
}
