// Package query turns requests into plans, and views into answers. It is all pure functions.
package query

import (
	"context"
	"math"
	"slices"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const maxLast = 36600 * 24 * time.Hour

// Plan is a valid question whose answer is an R.
type Plan[R any] interface {
	// Cells says which cells the answer needs. That must not depend on the retention or the rollups, in
	// which nodes differ.
	Cells() model.Filter
	// Answer answers from a view of those cells, which it reads once. Given the same view, it must merge
	// sketches in the same order: a cluster runs it first to learn which exact quantiles it needs.
	Answer(ctx context.Context, view *model.View) (R, error)
}

// Selection is a selection that is valid for a spec.
type Selection struct {
	Spec *model.Spec
	// Filter's span is the range asked, in whole buckets. An end that was not given is open.
	Filter model.Filter
	// By holds the places in the spec of the labels to group by.
	By []int

	given *summaryv1.Selection
	// nowMs is when the question was asked, and horizon the bucket before which its view has expired.
	nowMs, horizon int64
}

// Cells returns the filter that passes the selected cells.
func (s Selection) Cells() model.Filter { return s.Filter }

func invalid(format string, args ...any) error { return fault.New(fault.InvalidQuery, format, args...) }

// Select checks a selection against a spec, and fixes its range as of now.
func Select(spec *model.Spec, given *summaryv1.Selection, nowMs int64) (Selection, error) {
	s, err := selectWidened(spec, given, nowMs)
	if err != nil {
		return Selection{}, err
	}
	return s, checkWidening(spec.Grid, s.given, nowMs)
}

// selectWidened widens the range to whole buckets, however much that adds.
func selectWidened(spec *model.Spec, given *summaryv1.Selection, nowMs int64) (Selection, error) {
	if spec.Grid.Timed() {
		given = notation.WithUnixTimes(given)
	}
	s := Selection{Spec: spec, Filter: model.Filter{Span: model.AllBuckets, Fits: anyWidth}, given: given, nowMs: nowMs}
	for _, where := range given.GetWhere() {
		label, err := spec.LabelIndex(where.GetName())
		if err != nil {
			return Selection{}, invalid("where: %w", err)
		}
		values := map[string]bool{}
		for _, value := range where.GetValues() {
			values[value] = true
		}
		s.Filter.Where = append(s.Filter.Where, model.LabelFilter{Label: label, Values: values})
	}
	if err := s.addMatchers(given.GetMatch()); err != nil {
		return Selection{}, err
	}
	for _, name := range given.GetBy() {
		label, err := spec.LabelIndex(name)
		if err != nil {
			return Selection{}, invalid("by: %w", err)
		}
		if !slices.Contains(s.By, label) {
			s.By = append(s.By, label)
		}
	}
	if given == nil {
		return s, nil
	}
	if err := s.limitTime(given); err != nil {
		return Selection{}, err
	}
	return s, s.limitBins(given.FromBin, given.ToBin)
}

func (s *Selection) limitTime(given *summaryv1.Selection) error {
	from, to := given.GetFrom(), given.GetTo()
	if from == nil && to == nil && given.GetLast() == nil {
		return nil
	}
	grid := s.Spec.Grid
	if !grid.Timed() {
		return invalid("the summary has no time buckets, so it cannot be asked for a time range; create one with a bucket width")
	}
	if given.GetLast() != nil {
		if from != nil || to != nil {
			return invalid("give last, or from and to, but not both")
		}
		length, err := model.Millis(given.GetLast(), maxLast)
		if err != nil {
			return invalid("last %w", err)
		}
		// The range takes in this millisecond, so that a row stamped now is in it.
		from, to = model.Timestamp(s.nowMs+1-length), model.Timestamp(s.nowMs+1)
	}
	switch {
	case from != nil && !from.IsValid(), to != nil && !to.IsValid():
		return invalid("from and to must lie in the years 1 to 9999")
	case from != nil && to != nil && !from.AsTime().Before(to.AsTime()):
		return invalid("from (%s) must be before to (%s)", timeText(from.AsTime()), timeText(to.AsTime()))
	}
	bucketAt := func(t time.Time) int64 { return grid.BucketAt(model.NearTime(t.UnixMilli())) }
	span := &s.Filter.Span
	if to != nil {
		span.To = bucketAt(to.AsTime().Add(-time.Nanosecond)) + 1
	}
	if from != nil {
		span.From = bucketAt(from.AsTime())
	}
	return nil
}

func (s *Selection) limitBins(from, to *float64) error {
	grid := s.Spec.Grid
	switch {
	case from == nil && to == nil:
		return nil
	case grid.Timed():
		return invalid("the summary has time buckets and no numeric bins; give a time, such as 2024-05-17, -2h or a Unix time")
	case !grid.Binned():
		return invalid("the summary has no numeric bins, so it cannot be asked for a range of them")
	case from != nil && math.IsNaN(*from), to != nil && math.IsNaN(*to):
		return invalid("from_bin and to_bin must be numbers")
	case from != nil && to != nil && *from >= *to:
		return invalid("from_bin (%v) must be below to_bin (%v)", *from, *to)
	}
	if from != nil {
		s.Filter.Span.From, _ = grid.BinAt(*from)
	}
	if to != nil {
		last, _ := grid.BinAt(math.Nextafter(*to, math.Inf(-1)))
		s.Filter.Span.To = last + 1
	}
	return nil
}

// covered returns the range asked, with each open end taken from the span of the cells found. It
// reports false if an open end has no cells to go by.
func (s Selection) covered(found model.Span) (model.Span, bool) {
	span, ok := s.Filter.Span, true
	if span.From == model.AllBuckets.From {
		span.From, ok = found.From, !found.Empty()
	}
	if span.To == model.AllBuckets.To {
		span.To, ok = found.To, !found.Empty()
	}
	return span, ok
}

// secondsCovered returns the length of the range, for a rate, once it is moved back by so many buckets.
func (s Selection) secondsCovered(view *model.View, back int64) float64 {
	span, known := s.covered(view.Span)
	if !known {
		return 0
	}
	return s.seconds(s.Spec.Grid.StartMs(span.From-back), s.Spec.Grid.StartMs(span.To-back))
}

// seconds returns the length of some time, less what has expired of it and what is still to come.
func (s Selection) seconds(fromMs, toMs int64) float64 {
	if fromMs <= s.nowMs {
		toMs = min(toMs, s.nowMs+1)
	}
	if s.horizon != model.AllBuckets.From && s.Spec.Grid.StartMs(s.horizon) < toMs {
		fromMs = max(fromMs, s.Spec.Grid.StartMs(s.horizon))
	}
	return float64(toMs-fromMs) / 1000
}
