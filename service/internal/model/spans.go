package model

import (
	"cmp"
	"slices"
)

const maxSpans = 16

// Spans covers some buckets, and perhaps more, with a few spans in order. It never changes.
type Spans []Span

// BucketSpan returns the span of one bucket.
func BucketSpan(bucket int64) Span { return Span{bucket, bucket + 1} }

// Holds reports whether a bucket is covered.
func (s Spans) Holds(bucket int64) bool { return !s.Within(BucketSpan(bucket)).Empty() }

// Within returns the shortest span that has all the covered buckets of another.
func (s Spans) Within(other Span) (within Span) {
	for _, span := range s {
		within = within.Union(span.Intersect(other))
	}
	return within
}

// With returns spans that cover one more.
func (s Spans) With(added Span) Spans {
	if added.Empty() || slices.ContainsFunc(s, func(span Span) bool { return span.Intersect(added) == added }) {
		return s
	}
	var with Spans
	for _, span := range s {
		if span.To < added.From || span.From > added.To {
			with = append(with, span)
		} else {
			added = added.Union(span)
		}
	}
	with = append(with, added)
	slices.SortFunc(with, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	if len(with) <= maxSpans {
		return with
	}
	closest := 1
	for i := 2; i < len(with); i++ {
		if with[i].From-with[i-1].To < with[closest].From-with[closest-1].To {
			closest = i
		}
	}
	with[closest-1].To = with[closest].To
	return slices.Delete(with, closest, closest+1)
}
