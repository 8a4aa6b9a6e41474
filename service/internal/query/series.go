package query

import (
	"context"
	"errors"
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/derivative"
)

const (
	maxMetrics = 100
	// maxOrder bounds the work, which is the order times the points.
	maxOrder = 1000
)

var gapPolicies = map[summaryv1.Gaps]derivative.Gaps{
	summaryv1.Gaps_GAPS_UNSPECIFIED: derivative.Skip,
	summaryv1.Gaps_GAPS_SKIP:        derivative.Skip,
	summaryv1.Gaps_GAPS_ZERO:        derivative.Zero,
	summaryv1.Gaps_GAPS_INTERPOLATE: derivative.Interpolate,
	summaryv1.Gaps_GAPS_PREVIOUS:    derivative.Previous,
}

// Series is a request for series that is valid for a spec.
type Series struct {
	Selection
	interval *interval
	// metrics is empty where the request names none.
	metrics []metric
	ask     model.Ask
	// options.Per is in the interval's positions.
	options derivative.Options
	counter bool
	// counterMax is where a counter wraps around, or 0.
	counterMax float64
	ranking    ranking
}

// NewSeries checks a request against a spec.
func NewSeries(spec *model.Spec, request *summaryv1.QuerySeriesRequest, nowMs int64) (*Series, error) {
	selection, err := Select(spec, request.GetSelection(), nowMs)
	if err != nil {
		return nil, err
	}
	s := &Series{Selection: selection, counter: request.GetCounter()}
	if s.interval, err = s.rollUp(request.GetInterval()); err != nil {
		return nil, err
	}
	if s.ranking, err = newRanking(spec, request, false); err != nil {
		return nil, err
	}
	if s.counter {
		s.Filter.Fits = noWidth // A reset inside a cell cannot be seen.
	}
	for _, step := range []func(*summaryv1.QuerySeriesRequest) error{s.setMetrics, s.setDerivative, s.setPer, s.checkCounter, s.setCounterMax} {
		if err := step(request); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Series) setMetrics(request *summaryv1.QuerySeriesRequest) error {
	if n := len(request.GetMetrics()); n > maxMetrics {
		return invalid("%d metrics are too many; the limit is %d", n, maxMetrics)
	}
	for _, given := range request.GetMetrics() {
		m, err := newMetric(s.Spec, given, &s.ask)
		if err != nil {
			return err
		}
		s.metrics = append(s.metrics, m)
	}
	return nil
}

func (s *Series) setDerivative(request *summaryv1.QuerySeriesRequest) error {
	gaps, known := gapPolicies[request.GetGaps()]
	switch {
	case !known:
		return invalid("%v is not a gap policy; give skip, zero, interpolate or previous", request.GetGaps())
	case request.GetDerivative() > maxOrder:
		return invalid("derivative %d is too high an order; the limit is %d", request.GetDerivative(), maxOrder)
	}
	s.options.Order, s.options.Gaps = int(request.GetDerivative()), gaps
	return nil
}

func (s *Series) setPer(request *summaryv1.QuerySeriesRequest) error {
	grid := s.Spec.Grid
	switch {
	case request.GetPerUnit() == nil:
		return nil
	case s.options.Order == 0 && !s.counter:
		return invalid("per is the unit of a derivative; ask for a derivative or a counter too")
	case grid.Timed() && request.GetPer() == nil:
		return invalid("the summary has time buckets, so per must be a length of time, such as 1s")
	case grid.Timed():
		ms, err := model.Millis(request.GetPer(), maxLast)
		if err != nil {
			return invalid("per %w", err)
		}
		s.options.Per = float64(ms)
	case !(request.GetPerBin() >= 1/model.MaxValue && request.GetPerBin() <= model.MaxValue):
		return invalid("the summary has numeric bins, so per must be a number from %v to %v", 1/model.MaxValue, model.MaxValue)
	default:
		s.options.Per = request.GetPerBin() / grid.BinWidth
	}
	return nil
}

// Answer answers from a view of the cells that pass the filter.
func (s *Series) Answer(ctx context.Context, view *model.View) (*summaryv1.QuerySeriesResponse, error) {
	if err := s.settle(view, s.interval); err != nil {
		return nil, err
	}
	cells := &gatherer{Selection: s.Selection, account: budget.Of(ctx), interval: s.interval, counter: s.counter}
	anyValues := !s.Spec.Kind.Has(model.TakesBareRows)
	kept, err := s.ranking.read(ctx, view, cells, func(to *gathered, cell model.Cell) error {
		if !anyValues {
			decoded, err := s.Spec.Decoded(cell)
			if err != nil {
				return err
			}
			figures := model.StatsOf(decoded.Sketch)
			anyValues = figures.ValueCount() > 0
		}
		return cells.add(to, cell)
	})
	if err != nil {
		return nil, err
	}
	metrics := s.metrics
	if len(metrics) == 0 {
		metrics = []metric{s.defaultMetric(anyValues)}
	}
	return s.respond(cells.account, view, kept, metrics)
}

func (s *Series) respond(account *budget.Account, view *model.View, kept standings, metrics []metric) (*summaryv1.QuerySeriesResponse, error) {
	axis, err := s.interval.axis(s.Selection, kept.span, len(kept.groups)*len(metrics))
	if err != nil {
		return nil, err
	}
	response := &summaryv1.QuerySeriesResponse{Groups: kept.found}
	for _, group := range kept.groups {
		if err := account.Take(len(metrics) * (resultBytes + int(s.labelBytes(group.values)) + axis.len()*pointBytes)); err != nil {
			return nil, err
		}
		lines, err := s.lines(axis, metrics, &group.kept)
		if errors.Is(err, derivative.ErrOverflow) {
			return nil, invalid("%w; ask for a lower order, or a smaller unit for per", err)
		} else if err != nil {
			return nil, err
		}
		for i, points := range lines {
			response.Series = append(response.Series, &summaryv1.Series{
				Labels: s.labelMap(group.values), Metric: metrics[i].name, Points: s.messages(axis, points, view.Span),
			})
		}
	}
	return response, nil
}

func (s *Series) defaultMetric(anyValues bool) metric {
	switch kind := s.Spec.Kind; {
	case s.counter:
		return lastMetric
	case s.options.Order == 0:
		return countMetric
	case kind.Has(model.AnswersMedian):
		return medianMetric
	case kind.Has(model.AnswersStats) && anyValues:
		return meanMetric
	default:
		return countMetric
	}
}

// lines returns a group's points for each metric.
func (s *Series) lines(axis *axis, metrics []metric, group *gathered) ([][]derivative.Point, error) {
	if s.counter {
		return s.counterLines(axis, group.counters)
	}
	samples := make([][]derivative.Sample, len(metrics))
	for n, start := range axis.edges[:axis.len()] {
		var result *summaryv1.Result
		if cells := group.intervals.byStart[start]; cells != nil {
			result = &summaryv1.Result{}
			if err := cells.Answer(s.Spec.Kind, s.ask, result); err != nil {
				return nil, err
			}
		}
		seconds := s.seconds(start, axis.edges[n+1])
		for i, m := range metrics {
			samples[i] = append(samples[i], derivative.Sample{At: float64(start), Value: m.read(sample{result, seconds})})
		}
	}
	lines := make([][]derivative.Point, len(metrics))
	for i := range lines {
		var err error
		if lines[i], err = s.differentiate(axis, metrics[i], samples[i]); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// differentiate keeps a metric that grows with time apart where its interval is not whole: it is
// short there, so a derivative or a filled gap that used it would show a change that did not happen.
func (s *Series) differentiate(axis *axis, m metric, samples []derivative.Sample) ([]derivative.Point, error) {
	if m.growth == steady {
		return derivative.Of(samples, s.options)
	}
	whole, err := derivative.Of(samples[axis.wholeFrom:axis.wholeTo], s.options)
	if err != nil {
		return nil, err
	}
	points, err := derivative.Of(samples, derivative.Options{Gaps: s.options.Gaps})
	if err != nil {
		return nil, err
	}
	copy(points[axis.wholeFrom:], whole)
	return points, nil
}

// messages takes the span of all the summary's cells, so that a label set with few rows is not partial.
func (s *Series) messages(a *axis, points []derivative.Point, data model.Span) []*summaryv1.Point {
	messages := make([]*summaryv1.Point, len(points))
	for n, p := range points {
		message := &summaryv1.Point{
			Value: unlessGap(p.Value), Derivative: unlessGap(p.Derivative), Filled: p.Filled, Estimated: p.Estimated, Reset_: p.Reset,
		}
		// A counter's first point lacks the step up to its first reading.
		message.Partial = a.partial(n, data) || s.counter && n == 0 && message.Derivative != nil
		if a.grid.Timed() {
			message.Start, message.End = a.times[n], a.times[n+1]
		} else {
			message.Bin = new(a.grid.BinStart(a.edges[n]))
		}
		messages[n] = message
	}
	return messages
}

func unlessGap(x float64) *float64 {
	switch {
	case math.IsNaN(x):
		return nil
	case x == 0:
		return new(0.0) // Never -0, which a ratio can be.
	default:
		return new(x)
	}
}
