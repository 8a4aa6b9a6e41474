package query

import (
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// maxIntervalBytes bounds what the count of results cannot: each repeats labels, quantiles and items.
const maxIntervalBytes = 64 << 20

// answerIntervals gives each group a result for each interval, empty or not.
func (q *Query) answerIntervals(groups []Group) (*summaryv1.QueryResponse, error) {
	axis, err := q.interval.axis(q.Selection, groups, 1)
	if err != nil {
		return nil, err
	}
	response, size := &summaryv1.QueryResponse{}, 0
	for _, group := range groups {
		labels := q.labelMap(group.Values)
		for n, cells := range axis.spread(group.Cells) {
			result := axis.newResult(labels, n)
			if err := answerCells(q.Spec.Kind, cells, q.Ask, result); err != nil {
				return nil, err
			}
			if size += proto.Size(result); size > maxIntervalBytes {
				return nil, fault.New(fault.LimitExceeded, "the %d results are over the limit of %d MiB; ask for a longer interval, a shorter range or fewer groups",
					len(groups)*axis.len(), maxIntervalBytes>>20)
			}
			response.Results = append(response.Results, result)
		}
	}
	return response, nil
}

func (a *axis) newResult(labels map[string]string, n int) *summaryv1.Result {
	if a.grid.Timed() {
		return &summaryv1.Result{Labels: labels, Start: a.times[n], End: a.times[n+1]}
	}
	return &summaryv1.Result{Labels: labels, BinStart: new(a.grid.BinStart(a.edges[n])), BinEnd: new(a.grid.BinStart(a.edges[n+1]))}
}
