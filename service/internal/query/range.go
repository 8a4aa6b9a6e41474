package query

import (
	"math"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// minCutBuckets is the length from which a range may cut buckets: widening it then adds under a fifth.
const minCutBuckets = 10

// checkWidening refuses a valid range that would be a different question once widened to whole buckets.
func checkWidening(grid model.Grid, given *summaryv1.Selection, nowMs int64) error {
	switch {
	case given.GetLast() != nil:
		return checkLast(grid, given.GetLast().AsDuration())
	case given.GetFrom() != nil && given.GetTo() != nil:
		if given.GetRelative() && given.GetTo().AsTime().Sub(given.GetFrom().AsTime()).Milliseconds() >= grid.WidthMs {
			return nil
		}
		return checkTimeRange(grid, given.GetFrom().AsTime(), given.GetTo().AsTime())
	case given.GetFrom() != nil:
		return checkUpToNow(grid, given.GetFrom().AsTime(), nowMs)
	case given != nil && given.FromBin != nil && given.ToBin != nil:
		return checkBinRange(grid, given.GetFromBin(), given.GetToBin())
	default:
		return nil
	}
}

func checkLast(grid model.Grid, last time.Duration) error {
	if last.Milliseconds() >= grid.WidthMs {
		return nil
	}
	return invalid("last %s is shorter than a bucket, which cannot be split; ask for %s or more, or create the summary with buckets of %[1]s or less",
		model.DurationText(last.Milliseconds()), model.DurationText(grid.WidthMs))
}

func checkUpToNow(grid model.Grid, from time.Time, nowMs int64) error {
	if startsBucket(grid, from) || nowMs-from.UnixMilli() >= grid.WidthMs {
		return nil
	}
	return invalid("from %s is less than a bucket ago, and a bucket of %s cannot be split; the nearest whole range is from %s",
		timeText(from), model.DurationText(grid.WidthMs), bucketText(grid, grid.BucketAt(from.UnixMilli())))
}

func checkTimeRange(grid model.Grid, from, to time.Time) error {
	fromMs, toMs := from.UnixMilli(), to.UnixMilli()
	if startsBucket(grid, from) && startsBucket(grid, to) || toMs-fromMs >= minCutBuckets*grid.WidthMs {
		return nil
	}
	half := grid.WidthMs / 2
	whole := nearestSpan(grid.BucketAt(fromMs+half), grid.BucketAt(toMs+half), grid.BucketAt(model.FloorDiv(fromMs+toMs, 2)))
	return invalid("the range from %s to %s cuts a bucket of %s, which cannot be split; the nearest whole range is from %s to %s",
		timeText(from), timeText(to), model.DurationText(grid.WidthMs), bucketText(grid, whole.From), bucketText(grid, whole.To))
}

func checkBinRange(grid model.Grid, from, to float64) error {
	binAt := func(value float64) int64 {
		bin, _ := grid.BinAt(value)
		return bin
	}
	startsBin := func(value float64) bool { return grid.BinStart(binAt(value)) == value }
	// Rounding must not make a range of just ten bins, such as 0.15 to 1.15, any shorter.
	bins := math.Round((to-from)/grid.BinWidth*1e9) / 1e9
	if startsBin(from) && startsBin(to) || bins >= minCutBuckets {
		return nil
	}
	half := grid.BinWidth / 2
	whole := nearestSpan(binAt(from+half), binAt(to+half), binAt(from/2+to/2))
	return invalid("the range from %v to %v cuts a bin of width %v, which cannot be split; the nearest whole range is from %v to %v",
		from, to, grid.BinWidth, grid.BinStart(whole.From), grid.BinStart(whole.To))
}

// nearestSpan takes the edges nearest to a range's ends, and the bucket of its middle for when they are the same.
func nearestSpan(from, to, middle int64) model.Span {
	if from == to {
		return model.Span{From: middle, To: middle + 1}
	}
	return model.Span{From: from, To: to}
}

func startsBucket(grid model.Grid, t time.Time) bool {
	return t.Equal(time.UnixMilli(grid.StartMs(grid.BucketAt(t.UnixMilli()))))
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func bucketText(grid model.Grid, bucket int64) string {
	return timeText(time.UnixMilli(grid.StartMs(bucket)))
}
