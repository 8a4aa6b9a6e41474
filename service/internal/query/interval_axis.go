package query

import (
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/service/internal/model"
)

// axis is the intervals of one answer. All its groups share them.
type axis struct {
	*interval
	// Interval n runs from position edges[n] to edges[n+1].
	edges []int64
	// times holds the edges as messages, for time buckets.
	times []*timestamppb.Timestamp
	// The intervals from wholeFrom up to wholeTo are over, and no part of them has expired.
	wholeFrom, wholeTo int
}

// axis returns the intervals that cover the range asked, or else the cells found. Each will have so
// many points, over all groups and metrics.
func (i *interval) axis(s Selection, found model.Span, points int) (*axis, error) {
	a := &axis{interval: i}
	span, known := s.covered(found)
	if !known || span.Empty() {
		return a, nil
	}
	if err := i.checkCount(span); err != nil {
		return nil, err
	}
	edge := i.floor(span.From * i.bucket)
	for a.edges = []int64{edge}; edge < span.To*i.bucket; a.edges = append(a.edges, edge) {
		edge = i.next(edge)
	}
	if total := int64(a.len()) * int64(points); total > maxTotalPoints {
		return nil, tooManyPoints(total, maxTotalPoints,
			"the answer has %d points over all groups and metrics, and the limit is %d; ask for a longer interval, a shorter range or fewer groups")
	}
	if !i.grid.Timed() {
		a.wholeTo = a.len()
		return a, nil
	}
	a.findWhole(s.horizon, s.nowMs)
	for _, edge := range a.edges {
		a.times = append(a.times, model.Timestamp(edge))
	}
	return a, i.checkEdges(a.edges)
}

func (a *axis) findWhole(horizon, nowMs int64) {
	for a.wholeFrom < a.len() && a.grid.BucketAt(a.edges[a.wholeFrom]) < horizon {
		a.wholeFrom++
	}
	a.wholeTo = a.wholeFrom
	for a.wholeTo < a.len() && a.edges[a.wholeTo+1] <= nowMs {
		a.wholeTo++
	}
}

// partial reports whether interval n is not whole, or the data starts or ends inside it.
func (a *axis) partial(n int, data model.Span) bool {
	if !a.grid.Timed() {
		return false
	}
	inside := func(bucket int64) bool {
		return !data.Empty() && a.edges[n] < a.grid.StartMs(bucket) && a.grid.StartMs(bucket) < a.edges[n+1]
	}
	return n < a.wholeFrom || n >= a.wholeTo || inside(data.From) || inside(data.To)
}

func (a *axis) len() int { return max(len(a.edges)-1, 0) }

// holding returns the interval that holds a bucket.
func (a *axis) holding(bucket int64) int {
	after, _ := slices.BinarySearch(a.edges, bucket*a.bucket+1)
	return after - 1
}
