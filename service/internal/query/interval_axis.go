package query

import (
	"maps"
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
}

// axis returns the intervals that cover the range asked, or else the groups' cells. Each group will
// have perGroup points in each.
func (i *interval) axis(s Selection, groups []Group, perGroup int) (*axis, error) {
	var found model.Span
	for _, group := range groups {
		found = found.Union(spanOf(group.Cells))
	}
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
	if total := int64(a.len()) * int64(len(groups)) * int64(perGroup); total > maxTotalPoints {
		return nil, tooManyPoints(total, maxTotalPoints,
			"the answer has %d points over all groups and metrics, and the limit is %d; ask for a longer interval, a shorter range or fewer groups")
	}
	if !i.grid.Timed() {
		return a, nil
	}
	for _, edge := range a.edges {
		a.times = append(a.times, model.Timestamp(edge))
	}
	return a, i.checkEdges(a.edges)
}

func (a *axis) len() int { return max(len(a.edges)-1, 0) }

// stretch is the cells that lie in one interval.
type stretch struct {
	interval int
	cells    []model.Cell
}

// split returns the intervals that hold any of the cells, in order. Within each, cells keep their order.
func (a *axis) split(cells []model.Cell) []stretch {
	byInterval := map[int][]model.Cell{}
	for _, cell := range cells {
		after, _ := slices.BinarySearch(a.edges, cell.Bucket*a.bucket+1)
		byInterval[after-1] = append(byInterval[after-1], cell)
	}
	stretches := make([]stretch, 0, len(byInterval))
	for _, n := range slices.Sorted(maps.Keys(byInterval)) {
		stretches = append(stretches, stretch{n, byInterval[n]})
	}
	return stretches
}

// spread returns the cells of every interval, empty or not.
func (a *axis) spread(cells []model.Cell) [][]model.Cell {
	all := make([][]model.Cell, a.len())
	for _, s := range a.split(cells) {
		all[s.interval] = s.cells
	}
	return all
}
