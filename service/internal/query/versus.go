package query

import (
	"cmp"
	"math"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

func (q *Query) setVersus(request *summaryv1.QueryRequest) error {
	grid, span := q.Spec.Grid, &q.Filter.Span
	switch {
	case request.GetVersus() == nil:
		return nil
	case !grid.Timed():
		return invalid("versus compares two ranges of time, and the summary has no time buckets; create one with a bucket width")
	case span.From == model.AllBuckets.From:
		return invalid("versus needs a range to move back; give last or from")
	}
	ms, err := model.Millis(request.GetVersus(), maxInterval)
	if err != nil {
		return invalid("versus %w", err)
	}
	if ms%grid.WidthMs != 0 {
		return invalid("versus %s would cut buckets of %s; give a multiple of that", model.DurationText(ms), model.DurationText(grid.WidthMs))
	}
	if span.To == model.AllBuckets.To {
		span.To = grid.BucketAt(q.nowMs) + 1
	}
	if span.Empty() {
		return invalid("versus needs a range to move back, and from is in the future; give to as well")
	}
	if grid.StartMs(span.From)-ms < model.MinTimeMs {
		return invalid("versus reaches back before the year 100; give a later range")
	}
	q.versus = ms / grid.WidthMs
	return nil
}

func moved(span model.Span, by int64) model.Span {
	return model.Span{From: span.From + by, To: span.To + by}
}

// Cells returns the filter that passes the selected cells, and those that they are compared with.
func (q *Query) Cells() model.Filter {
	filter := q.Filter
	if q.versus == 0 {
		return filter
	}
	later, earlier := q.Filter.Span, moved(q.Filter.Span, -q.versus)
	filter.Span = later.Union(earlier)
	filter.Pieces = []model.Span{earlier, later}
	if shared := later.Intersect(earlier); !shared.Empty() {
		filter.Pieces = []model.Span{{From: earlier.From, To: shared.From}, shared, {From: shared.To, To: later.To}}
	}
	if i, versus := q.interval, q.versus; i != nil {
		filter.Fits = func(width int64, buckets model.Span) bool {
			return versus%width == 0 && i.fits(width, buckets) && i.fits(width, moved(buckets, versus))
		}
	}
	return filter
}

// overlaid returns what a view lacks of both ranges as if it lacked it of the later, so that they are
// widened alike. An earlier range that cannot be had whole would show a change that did not happen.
func (q *Query) overlaid(view *model.View) (*model.View, error) {
	grid, later := q.Spec.Grid, q.Filter.Span
	earlier := moved(later, -q.versus)
	if oldest := oldestOf(view); earlier.From < oldest {
		return nil, invalid("the range to compare with starts at %s, and the rows before %s have expired; give a shorter versus or a later range",
			bucketText(grid, earlier.From), bucketText(grid, oldest))
	}
	overlaid := *view
	overlaid.Coarse = nil
	for _, c := range view.Coarse {
		if !c.Buckets.Intersect(later).Empty() {
			overlaid.Coarse = append(overlaid.Coarse, c)
		}
		if c.Buckets.Intersect(earlier).Empty() {
			continue
		}
		width := model.DurationText(c.Width * grid.WidthMs)
		if q.versus%c.Width != 0 {
			return nil, invalid("only buckets of %s are left%s, and the range to compare with would cut them; give a versus that is a multiple of %[1]s",
				width, grid.RangeText(c.Buckets))
		}
		if i := q.interval; i != nil && !i.byDefault && !i.fits(c.Width, moved(c.Buckets, q.versus)) {
			return nil, i.tooFine(c.Width*grid.WidthMs, c.Buckets)
		}
		overlaid.Coarse = append(overlaid.Coarse, model.Coarse{Buckets: moved(c.Buckets, q.versus), Width: c.Width})
	}
	return &overlaid, nil
}

// compare gives a result its earlier answer and its movers.
func (q *Query) compare(result *summaryv1.Result, later, earlier model.Sketch) (err error) {
	kind, ms := q.Spec.Kind, q.versus*q.Spec.Grid.WidthMs
	result.Earlier = &summaryv1.Result{
		Labels: result.GetLabels(),
		Start:  model.Timestamp(result.GetStart().AsTime().UnixMilli() - ms), End: model.Timestamp(result.GetEnd().AsTime().UnixMilli() - ms),
	}
	if err := kind.Answer(earlier, q.Ask, result.Earlier); err != nil || q.Ask.Top == 0 {
		return err
	}
	result.Movers, err = movers(kind, later, earlier, q.Ask.Top)
	return err
}

// movers returns the n items that changed most, of those that either sketch tracks.
func movers(kind *model.Kind, later, earlier model.Sketch, n int) (found []*summaryv1.Mover, err error) {
	sketches := [...]model.Sketch{later, earlier}
	var items []string
	for _, sketch := range sketches {
		var tracked summaryv1.Result
		if err := kind.Answer(sketch, model.Ask{Top: math.MaxInt}, &tracked); err != nil {
			return nil, err
		}
		for _, item := range tracked.GetTop() {
			items = append(items, item.GetItem())
		}
	}
	slices.Sort(items)
	items = slices.Compact(items)
	var counts [len(sketches)]summaryv1.Result
	for i, sketch := range sketches {
		if err := kind.Answer(sketch, model.Ask{CountOf: items}, &counts[i]); err != nil {
			return nil, err
		}
	}
	for i, now := range counts[0].GetFrequencies() {
		// Weights are under 2^63, so their differences fit.
		if before := counts[1].GetFrequencies()[i]; now.GetEstimate() != before.GetEstimate() {
			found = append(found, &summaryv1.Mover{
				Item: now.GetItem(), Change: int64(now.GetEstimate() - before.GetEstimate()),
				Low: int64(now.GetLow() - before.GetHigh()), High: int64(now.GetHigh() - before.GetLow()),
			})
		}
	}
	size := func(m *summaryv1.Mover) int64 { return max(m.GetChange(), -m.GetChange()) }
	slices.SortStableFunc(found, func(a, b *summaryv1.Mover) int { return cmp.Compare(size(b), size(a)) })
	return slices.Clone(found[:min(n, len(found))]), nil
}
