package query

import summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"

// answerIntervals gives each group a result for each interval, empty or not.
func (q *Query) answerIntervals(groups []Group) (*summaryv1.QueryResponse, error) {
	axis, err := q.interval.axis(q.Selection, groups, 1)
	if err != nil {
		return nil, err
	}
	all := results{query: q, expected: len(groups) * axis.len(), advice: "a longer interval, a shorter range or fewer groups"}
	for _, group := range groups {
		labels := q.labelMap(group.Values)
		for n, cells := range axis.spread(group.Cells) {
			if err := all.add(axis.newResult(labels, n), cells); err != nil {
				return nil, err
			}
		}
	}
	return &summaryv1.QueryResponse{Results: all.list}, nil
}

func (a *axis) newResult(labels map[string]string, n int) *summaryv1.Result {
	if a.grid.Timed() {
		return &summaryv1.Result{Labels: labels, Start: a.times[n], End: a.times[n+1]}
	}
	return &summaryv1.Result{Labels: labels, BinStart: new(a.grid.BinStart(a.edges[n])), BinEnd: new(a.grid.BinStart(a.edges[n+1]))}
}
