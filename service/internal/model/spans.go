package model

import (
	"cmp"
	"slices"
	"sort"
)

const maxSpans = 16

// Spans is some buckets or slots, as spans in order that do not overlap.
type Spans []Span

// BucketSpan returns the span of one bucket or slot.
func BucketSpan(bucket int64) Span { return Span{bucket, bucket + 1} }

// Search returns the first span that ends after a slot.
func (s Spans) Search(slot int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].To > slot })
}

// Holds reports whether a slot is covered.
func (s Spans) Holds(slot int64) bool {
	i := s.Search(slot)
	return i < len(s) && s[i].From <= slot
}

// Append adds a span that starts no earlier than the last. It may change s.
func (s Spans) Append(next Span) Spans {
	switch last := len(s) - 1; {
	case next.Empty():
		return s
	case last >= 0 && s[last].To >= next.From:
		s[last] = s[last].Union(next)
		return s
	default:
		return append(s, next)
	}
}

// Intersect returns what lies in both.
func (s Spans) Intersect(other Spans) (both Spans) {
	for _, span := range s {
		for i := other.Search(span.From); i < len(other) && other[i].From < span.To; i++ {
			both = append(both, span.Intersect(other[i]))
		}
	}
	return both
}

// Complement returns all other slots.
func (s Spans) Complement() (others Spans) {
	from := AllBuckets.From
	for _, span := range s {
		others = others.Append(Span{from, span.From})
		from = span.To
	}
	return others.Append(Span{from, AllBuckets.To})
}

// Within returns the shortest span that has all the covered buckets of another.
func (s Spans) Within(other Span) (within Span) {
	for _, span := range s {
		within = within.Union(span.Intersect(other))
	}
	return within
}

// With returns a few spans that cover these and one more, and perhaps some others of their levels.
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
