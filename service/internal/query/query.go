package query

import (
	"context"
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	defaultTop = 10
	// maxAsked bounds the quantiles, and the items to count, of one query.
	maxAsked = 10_000
	// maxShares is lower, since each takes a pass over a sketch.
	maxShares = 1000
)

var defaultQuantiles = []float64{0.5, 0.9, 0.99}

// Query is a query that is valid for a spec.
type Query struct {
	Selection
	Ask model.Ask
	// interval is nil for one result a group.
	interval *interval
	ranking  ranking
	// versus is how many buckets earlier the range to compare with lies, or 0.
	versus int64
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
	if err := q.setVersus(request); err != nil {
		return nil, err
	}
	if q.ranking, err = newRanking(spec, request, q.versus != 0); err != nil {
		return nil, err
	}
	if request.GetInterval() != nil {
		q.interval, err = q.rollUp(request.GetInterval())
	}
	return q, err
}

func newAsk(kind *model.Kind, request *summaryv1.QueryRequest) (model.Ask, error) {
	ask := model.Ask{Quantiles: request.GetQuantiles(), Below: request.GetBelow(), Top: int(request.GetTop()), CountOf: request.GetCountOf()}
	switch {
	case len(ask.Quantiles) > 0 && !kind.Has(model.AnswersQuantiles):
		return ask, invalid("kind %s has no quantiles; kinds %s do", kind.Name, kinds.Having(kinds.AnswersQuantiles))
	case len(ask.Below) > 0 && !kind.Has(model.AnswersQuantiles):
		return ask, invalid("kind %s has no share below a value; kinds %s do", kind.Name, kinds.Having(kinds.AnswersQuantiles))
	case len(ask.Below) > maxShares:
		return ask, invalid("a query takes at most %d values for below; ask for fewer at a time", maxShares)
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
	for _, value := range ask.Below {
		if err := checkBelow(value); err != nil {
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

func checkBelow(value float64) error {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return invalid("below %v is not a finite number; give one such as 300", value)
	}
	return nil
}

// Settle fits the query to what a view still has, and checks the limits that depend on that.
func (q *Query) Settle(view *model.View) (err error) {
	if q.versus != 0 {
		if view, err = q.overlaid(view); err != nil {
			return err
		}
	}
	return q.settle(view, q.interval)
}

// Answer answers from a view of the cells that pass the query's filter.
func (q *Query) Answer(ctx context.Context, view *model.View) (*summaryv1.QueryResponse, error) {
	if err := q.Settle(view); err != nil {
		return nil, err
	}
	cells := &gatherer{Selection: q.Selection, account: budget.Of(ctx), whole: q.interval == nil, interval: q.interval, versus: q.versus}
	kept, err := q.ranking.read(ctx, view, cells, cells.add)
	if err != nil {
		return nil, err
	}
	all := &results{query: q, account: cells.account}
	if q.interval != nil {
		err = all.addIntervals(kept)
	} else {
		err = all.addGroups(kept.groups)
	}
	if err != nil {
		return nil, err
	}
	return &summaryv1.QueryResponse{Results: all.list, Groups: kept.found}, nil
}

// newResult returns a result that says which cells it is about.
func (q *Query) newResult(group ranked) *summaryv1.Result {
	result := &summaryv1.Result{Labels: q.labelMap(group.values), SortValue: unlessGap(group.score)}
	span, known := q.covered(group.span)
	switch grid := q.Spec.Grid; {
	case known && grid.Timed():
		result.Start, result.End = model.Timestamp(grid.StartMs(span.From)), model.Timestamp(grid.StartMs(span.To))
	case known && grid.Binned():
		result.BinStart, result.BinEnd = new(grid.BinStart(span.From)), new(grid.BinStart(span.To))
	}
	return result
}
