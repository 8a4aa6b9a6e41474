package query

import (
	"cmp"
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// intervalFolds is a group's cells, merged in each interval that has any.
type intervalFolds struct {
	byStart map[int64]*model.Fold
	// last is that of the positions from start up to end. Cells come in runs, so it saves most look-ups.
	last       *model.Fold
	start, end int64
}

// folder returns a function that adds a cell to its group's intervals. Past the limit of an answer it
// keeps nothing more, as the axis will then be refused.
func (i *interval) folder(account *budget.Account, kind *model.Kind) func(*intervalFolds, model.Cell) error {
	points := 0
	return func(f *intervalFolds, cell model.Cell) error {
		if points > maxTotalPoints {
			return nil
		}
		if position := cell.Bucket * i.bucket; f.last == nil || position < f.start || position >= f.end {
			f.start, f.end = i.floor(position), i.next(position)
			if f.byStart == nil {
				f.byStart = map[int64]*model.Fold{}
			}
			if f.byStart[f.start] == nil {
				if err := account.Take(foldBytes); err != nil {
					return err
				}
				f.byStart[f.start] = &model.Fold{}
				points++
			}
			f.last = f.byStart[f.start]
		}
		return f.last.Add(account, kind, cell)
	}
}

// answerIntervals gives each group a result for each interval, empty or not.
func (q *Query) answerIntervals(ctx context.Context, view *model.View) (*summaryv1.QueryResponse, error) {
	groups, err := readGroups(ctx, q.Selection, view, q.interval.folder(budget.Of(ctx), q.Spec.Kind))
	if err != nil {
		return nil, err
	}
	axis, err := q.interval.axis(q.Selection, spanOf(groups), len(groups))
	if err != nil {
		return nil, err
	}
	all := results{query: q, account: budget.Of(ctx), expected: len(groups) * axis.len(), advice: "a longer interval, a shorter range or fewer groups"}
	for _, group := range groups {
		labels := q.labelMap(group.values)
		for n := range axis.len() {
			cells := cmp.Or(group.kept.byStart[axis.edges[n]], &model.Fold{})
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
