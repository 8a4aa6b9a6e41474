package query

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	defaultTop = 10
	// maxAsked bounds the quantiles, and the items to count, of one query.
	maxAsked = 10_000
)

var defaultQuantiles = []float64{0.5, 0.9, 0.99}

// Query is a query that is valid for a spec.
type Query struct {
	Selection
	Ask model.Ask
	// interval is nil for one result a group.
	interval *interval
}

// New checks a request against a spec.
func New(spec *model.Spec, request *summaryv1.QueryRequest, nowMs int64) (*Query, error) {
	selection, err := Select(spec, request.GetSelection(), nowMs)
	if err != nil {
		return nil, err
	}
	ask, err := newAsk(spec.Kind, request)
	if err != nil {
		return nil, err
	}
	q := &Query{Selection: selection, Ask: ask}
	if request.GetInterval() != nil {
		q.interval, err = q.rollUp(request.GetInterval())
	}
	return q, err
}

func newAsk(kind *model.Kind, request *summaryv1.QueryRequest) (model.Ask, error) {
	ask := model.Ask{Quantiles: request.GetQuantiles(), Top: int(request.GetTop()), CountOf: request.GetCountOf()}
	switch {
	case len(ask.Quantiles) > 0 && !kind.Has(model.AnswersQuantiles):
		return ask, invalid("kind %s has no quantiles; kinds %s do", kind.Name, kinds.Having(kinds.AnswersQuantiles))
	case (request.Top != nil || len(ask.CountOf) > 0) && !kind.Has(model.AnswersTop):
		return ask, invalid("kind %s does not count items; kinds %s do", kind.Name, kinds.Having(kinds.AnswersTop))
	case len(ask.Quantiles) > maxAsked || len(ask.CountOf) > maxAsked:
		return ask, invalid("a query takes at most %d quantiles and %[1]d items to count; ask for fewer at a time", maxAsked)
	}
	for _, q := range ask.Quantiles {
		if err := checkQuantile(q); err != nil {
			return ask, err
		}
	}
	if len(ask.Quantiles) == 0 && kind.Has(model.AnswersQuantiles) {
		ask.Quantiles = defaultQuantiles
	}
	if request.Top == nil && kind.Has(model.AnswersTop) {
		ask.Top = defaultTop
	}
	return ask, nil
}

func checkQuantile(q float64) error {
	if !(q >= 0 && q <= 1) {
		return invalid("quantile %v is not from 0 to 1; the 99th percentile is 0.99", q)
	}
	return nil
}

// Settle fits the query to what a view still has, and checks the limits that depend on that.
func (q *Query) Settle(view *model.View) error { return q.settle(view, q.interval) }

// Answer answers from a view of the cells that pass the query's filter.
func (q *Query) Answer(ctx context.Context, view *model.View) (*summaryv1.QueryResponse, error) {
	if err := q.Settle(view); err != nil {
		return nil, err
	}
	if q.interval != nil {
		return q.answerIntervals(ctx, view)
	}
	account := budget.Of(ctx)
	groups, err := readGroups(ctx, q.Selection, view, func(fold *model.Fold, cell model.Cell) error { return fold.Add(account, q.Spec.Kind, cell) })
	if err != nil {
		return nil, err
	}
	if len(groups) > maxTotalPoints {
		return nil, tooManyPoints(int64(len(groups)), maxTotalPoints, "the answer has %d groups, and the limit is %d; select fewer, or group by fewer labels")
	}
	all := results{query: q, account: account, expected: len(groups), advice: "fewer groups, quantiles or items"}
	for _, group := range groups {
		if err := all.add(q.newResult(group), &group.kept); err != nil {
			return nil, err
		}
	}
	return &summaryv1.QueryResponse{Results: all.list}, nil
}

// newResult returns a result that says which cells it is about.
func (q *Query) newResult(group *group[model.Fold]) *summaryv1.Result {
	result := &summaryv1.Result{Labels: q.labelMap(group.values)}
	span, known := q.covered(group.span)
	switch grid := q.Spec.Grid; {
	case known && grid.Timed():
		result.Start, result.End = model.Timestamp(grid.StartMs(span.From)), model.Timestamp(grid.StartMs(span.To))
	case known && grid.Binned():
		result.BinStart, result.BinEnd = new(grid.BinStart(span.From)), new(grid.BinStart(span.To))
	}
	return result
}
