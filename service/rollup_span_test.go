package service_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// The target keeps a minute that its source has dropped, and then gets rows that only the hour has.
func TestAStatedRangeCoversTheRowsThatStaleFineCellsLack(t *testing.T) {
	hour := time.Now().Truncate(time.Hour).Add(-5 * time.Hour)
	rowAt := func(after time.Duration) string {
		return fmt.Sprintf("batch{rows:1 times_unix_ms:%d}", hour.Add(after).UnixMilli())
	}
	onEachBackend(t, func(t *testing.T, target *node) {
		source := start(t)
		source.update("s", "spec{stats{} bucket{seconds:60} rollups{width{seconds:3600}}}"+rowAt(30*time.Minute))
		target.merge("s", source.serialize("s"))
		wantEqual(t, target.result("s", "").GetStart().AsTime(), hour.Add(30*time.Minute))

		must(t, errorOf(source.alterWith("retain{seconds:3600}")))
		source.update("s", rowAt(10*time.Minute))
		source.update("s", rowAt(50*time.Minute))
		target.merge("s", source.serialize("s"))
		result, summary := target.result("s", ""), target.describe("s")
		wantEqual(t, result.GetCount(), 3)
		want := timeRange{hour, hour.Add(time.Hour)}.String()
		wantEqual(t, rangeOf(result.GetStart(), result.GetEnd()).String(), want)
		wantEqual(t, rangeOf(summary.GetStart(), summary.GetEnd()).String(), want)
	})
}

func TestARangeOverRollupsThatDoNotNestIsJudgedAsItWasAsked(t *testing.T) {
	hour := time.Now().Truncate(time.Hour).Add(-5 * time.Hour)
	at := func(minute int) time.Time { return hour.Add(time.Duration(minute) * time.Minute).UTC() }
	between := func(from, to int) string {
		return fmt.Sprintf("selection{from{seconds:%d} to{seconds:%d}}", at(from).Unix(), at(to).Unix())
	}
	n := start(t)
	for width, minute := range map[int]int{120: 5, 300: 1} {
		spec := fmt.Sprintf("stats{} bucket{seconds:60} retain{seconds:60} rollups{width{seconds:%d}}", width)
		n.merge("s", n.snapshotOf(spec, fmt.Sprintf("rows:1 times_unix_ms:%d", at(minute).UnixMilli())))
	}
	// From minute 5 the range widens to minute 4, and so to 0.
	wantFault(t, errorOf(n.tryQuery("s", between(5, 45))), fault.InvalidQuery,
		"the range from "+at(5).Format(time.RFC3339), "whole range is from "+at(10).Format(time.RFC3339))
	wantEqual(t, n.result("s", between(10, 50)).GetCount(), 0)
	long := n.result("s", between(5, 120))
	wantEqual(t, long.GetCount(), 2)
	wantEqual(t, long.GetStart().AsTime(), at(0))
}
