package promapi

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/summaryd/summaryd/internal/windows"
)

// lookback is how long before a query's start its counters do. A series with no rows since then is not seen.
const lookback = int64(5 * time.Minute / time.Millisecond)

// needTwoSamples are the functions that have no value for a range with one.
var needTwoSamples = []string{rateName, increaseName, "irate", "delta", "idelta", "deriv", "predict_linear"}

// sampled is a selector whose samples the engine reads. Each stands for one cell, or for a counter all up to it.
type sampled struct {
	selector
	// function is the one that takes it, if any.
	function string
}

func (p *plan) sample(ctx context.Context, expr parser.Expr, in scope, function string) error {
	s, err := p.newSelector(ctx, expr, in, forms)
	p.sampled = append(p.sampled, &sampled{s, function})
	return err
}

// cells returns how many a range must hold.
func (s *sampled) cells() int64 {
	if slices.Contains(needTwoSamples, s.function) {
		return 2
	}
	return 1
}

// width returns that of the cells to sample: the coarsest that fit the steps and the range.
func (s *sampled) width(of *summary) int64 {
	if s.at.count == 1 {
		i := slices.IndexFunc(of.levels, func(width int64) bool { return s.length/width < windows.Max })
		return of.levels[max(i, 0)]
	}
	return of.coarsest(func(width int64) bool {
		return s.at.lag(width) == 0 && s.length%width == 0 && (s.length == 0 || s.length >= s.cells()*width)
	})
}

// counterSpans returns, for each summary, the time over which its counters are read. All selectors share
// it, so that they count from the same moment and have the same series.
func counterSpans(all []*sampled) map[string]windows.Window {
	spans, widths := map[string]windows.Window{}, map[string]int64{}
	for _, s := range all {
		for _, f := range s.families {
			if !f.isCounter() {
				continue
			}
			name := f.GetName()
			span := windows.Window{From: s.at.first - s.length - max(lookback, f.bucket()), To: s.at.last()}
			if other, seen := spans[name]; seen {
				span = windows.Window{From: min(span.From, other.From), To: max(span.To, other.To)}
			}
			widths[name] = max(widths[name], s.width(f.summary))
			spans[name] = windows.Window{From: floor(span.From, widths[name]), To: ceil(span.To, widths[name])}
		}
	}
	return spans
}

// ends returns the end of each sample's cell: the last before each step, or all that are in any step's range.
func (s *sampled) ends(width int64) (ends []int64, err error) {
	for i := range int(s.at.count) {
		last := floor(s.at.at(i), width)
		if s.length == 0 {
			ends = append(ends, last)
			continue
		}
		first := floor(s.at.at(i)-s.length, width) + width
		if len(ends) > 0 {
			first = max(first, ends[len(ends)-1]+width)
		}
		if int64(len(ends))+(last-first)/width >= windows.Max {
			return nil, badData("%s has over %d samples of %s in each series; ask for a shorter range, or a step and a range that fit a rollup",
				s.node, windows.Max, lengthText(width))
		}
		for end := first; end <= last; end += width {
			ends = append(ends, end)
		}
	}
	return ends, nil
}

func (s *sampled) load(ctx context.Context, c *call, f family, counted windows.Window) error {
	if s.length > 0 && s.length < s.cells()*f.bucket() {
		s.warnTooShort(c, f.summary, f.bucket(), s.cells(), 0)
	}
	request := f.request(s.schema)
	request.Width = s.width(f.summary)
	request.Stretch = s.length == 0 && !f.isCounter()
	ends, err := s.ends(request.Width)
	if err != nil {
		return err
	}
	for _, end := range ends {
		window := windows.Window{From: end - request.Width, To: end}
		if f.isCounter() {
			window.From = counted.From
		}
		request.Windows = append(request.Windows, window)
	}
	if f.isCounter() {
		request.Windows = append(request.Windows, counted) // It finds the series that start later.
	}
	answer, err := s.read(ctx, c, f.summary, request, f.labelsWhere(anyLabel))
	if err != nil || len(answer.Windows) == 0 {
		return err
	}
	answer.Windows = answer.Windows[:len(ends)]
	if s.length > 0 {
		s.checkCoarse(c, f.summary, answer.Windows, s.cells())
	}
	points := s.points(answer)
	for _, group := range answer.Groups {
		series := newSeries(f.labelSet(group, model.MetricNameLabel, f.name()), group, points, f.isCounter())
		if s.function == "timestamp" {
			series.labels = f.labelSet(group)
			s.stamp(series, answer.Windows)
		}
		if err := s.add(c, series); err != nil {
			return err
		}
	}
	return nil
}

// points puts a range's samples at the ends of their cells, and any other at its step.
func (s *sampled) points(answer *windows.Answer) (points []point) {
	for i, window := range answer.Windows {
		p := point{ms: window.To, window: i, scale: 1}
		switch {
		case window.To > answer.Known.To || window.To < answer.Known.From:
			continue
		case s.length == 0:
			p.ms = s.at.at(i)
		case window.Coarse > s.length || (len(points) > 0 && points[len(points)-1].ms == p.ms):
			continue
		}
		points = append(points, p)
	}
	return points
}

// stamp gives each sample the end of its cell as its value, which is what timestamp asks for.
func (s *sampled) stamp(series *series, answered []windows.Answered) {
	series.isHistogram = false
	for i, at := range series.samples {
		end := answered[(at.ms-s.at.first)/s.at.step].To
		series.samples[i] = sample{ms: at.ms, value: float64(end) / 1000}
	}
}
