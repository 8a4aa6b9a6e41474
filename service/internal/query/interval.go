package query

import (
	"math"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/outlier"
)

const (
	// maxPoints bounds the intervals of one answer, and maxTotalPoints those times its groups and metrics.
	maxPoints      = 100_000
	maxTotalPoints = 1_000_000

	maxInterval     = 3660 * 24 * time.Hour
	maxIntervalBins = 1e15
)

// ruler cuts positions into intervals. A position is a Unix millisecond, or the number of a bin.
type ruler interface {
	// floor and next return the start and the end of the interval that holds a position.
	floor(position int64) int64
	next(position int64) int64
	// count returns how many intervals two positions span, without a walk. Where a zone has moved
	// by a day or by part of an hour, it may be off by those few.
	count(first, last int64) int64
}

// even is intervals of one length, aligned to 0.
type even int64

func (e even) floor(position int64) int64 { return model.FloorDiv(position, int64(e)) * int64(e) }

func (e even) next(position int64) int64 { return e.floor(position) + int64(e) }

func (e even) count(first, last int64) int64 { return (e.floor(last)-e.floor(first))/int64(e) + 1 }

// interval is a way to roll buckets up that is valid for a grid.
type interval struct {
	ruler
	grid model.Grid
	zone zone
	// bucket is the length of a bucket, in positions.
	bucket int64
	// byDefault is set if no length was given.
	byDefault bool
}

// rollUp checks an interval against the spec, and widens the selection's range to whole intervals,
// so that the first and last can be compared with the rest.
func (s *Selection) rollUp(given *summaryv1.Interval) (*interval, error) {
	i, err := newInterval(s.Spec.Grid, given)
	if err != nil {
		return nil, err
	}
	s.Filter.Span, s.Filter.Fits = i.widen(s.Filter.Span), i.fits
	return i, nil
}

func (i *interval) widen(span model.Span) model.Span {
	// An edge inside a bucket is refused later, so it does not matter which way these round.
	if span.From != model.AllBuckets.From {
		span.From = i.floor(span.From*i.bucket) / i.bucket
	}
	if span.To != model.AllBuckets.To {
		span.To = i.next(span.To*i.bucket-1) / i.bucket
	}
	return span
}

// fits reports whether, in some buckets, no interval starts inside a cell that is so many buckets wide.
func (i *interval) fits(width int64, buckets model.Span) bool {
	cell, first, end := width*i.bucket, buckets.From*i.bucket, buckets.To*i.bucket
	if length, isEven := i.ruler.(even); isEven {
		return int64(length)%cell == 0
	}
	if i.count(first, end-1) > maxPoints {
		return false
	}
	for edge := i.next(first); edge < end; edge = i.next(edge) {
		if edge%cell != 0 {
			return false
		}
	}
	return true
}

func newInterval(grid model.Grid, given *summaryv1.Interval) (_ *interval, err error) {
	i := &interval{grid: grid, bucket: max(grid.WidthMs, 1)}
	if i.zone, err = loadZone(given.GetZone()); err != nil {
		return nil, err
	}
	_, byBin := given.GetLength().(*summaryv1.Interval_Bin)
	switch {
	case !grid.Timed() && !grid.Binned():
		return nil, invalid("the summary has no time buckets or bins, so it has no intervals; create one with a bucket or bin width")
	case given.GetLength() == nil:
		i.ruler, i.byDefault = even(i.bucket), true
	case grid.Timed() && byBin:
		return nil, invalid("the summary has time buckets, so the interval must be a time, such as %s or day", model.DurationText(grid.WidthMs))
	case grid.Binned() && !byBin:
		return nil, invalid("the summary has numeric bins, so the interval must be a number, such as %v", grid.BinWidth)
	case byBin:
		i.ruler, err = evenBins(grid, given.GetBin())
	case given.GetDuration() != nil:
		i.ruler, err = evenTime(grid, given)
	default:
		i.ruler, err = newCalendar(given.GetCalendar(), i.zone)
	}
	return i, err
}

func evenBins(grid model.Grid, length float64) (even, error) {
	// Neither number need be exact in binary: 0.3 / 0.1 is just under 3.
	ratio := length / grid.BinWidth
	bins := math.Round(ratio)
	if !(bins >= 1 && bins <= maxIntervalBins && math.Abs(ratio-bins) <= bins*1e-15) {
		return 0, invalid("interval %v would cut bins of width %v; give a multiple of that, up to %g times, or create the summary with bins that divide the interval",
			length, grid.BinWidth, maxIntervalBins)
	}
	return even(bins), nil
}

func evenTime(grid model.Grid, given *summaryv1.Interval) (even, error) {
	ms, err := model.Millis(given.GetDuration(), maxInterval)
	if err != nil {
		return 0, invalid("interval %w", err)
	}
	if ms%grid.WidthMs != 0 {
		return 0, invalid("interval %s would cut buckets of %s; give a multiple of that, or create the summary with buckets of %s",
			model.DurationText(ms), model.DurationText(grid.WidthMs), model.DurationText(outlier.CellWidth(ms, grid.WidthMs)))
	}
	return even(ms), nil
}

func (i *interval) checkCount(span model.Span) error {
	if points := i.count(span.From*i.bucket, span.To*i.bucket-1); points > maxPoints {
		return tooManyPoints(points, maxPoints, "the range has %d intervals, and the limit is %d; ask for a longer interval or a shorter range")
	}
	return nil
}

func tooManyPoints(points, limit int64, format string) error {
	return fault.New(fault.LimitExceeded, format, points, limit).With("points", uint64(points)).With("limit", uint64(limit))
}

// checkEdges refuses edges that lie inside buckets, since a bucket's rows cannot be told apart.
func (i *interval) checkEdges(edges []int64) error {
	// Outside UTC nothing over an hour is safe: the offset may be another next season.
	fitting := int64(hourMs)
	if i.zone.Location == time.UTC {
		fitting = dayMs
	}
	for _, edge := range edges {
		fitting = outlier.CellWidth(fitting, max(edge, -edge))
	}
	for _, edge := range edges {
		if edge%i.bucket != 0 {
			return invalid("an interval starts at %s, which is inside a bucket of %s; create the summary with buckets of %s",
				time.UnixMilli(edge).In(i.zone.Location).Format(time.RFC3339), model.DurationText(i.bucket), model.DurationText(fitting))
		}
	}
	return nil
}
