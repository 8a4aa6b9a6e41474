package service_test

import (
	"fmt"
	"testing"
	"time"
)

// The target keeps a minute that its source has dropped, and then gets rows that only the hour has.
func TestAStatedRangeCoversTheRowsThatStaleFineCellsLack(t *testing.T) {
	hour := time.Now().Truncate(time.Hour).Add(-5 * time.Hour)
	rowAt := func(minutes time.Duration) string {
		return fmt.Sprintf("batch{rows:1 times_unix_ms:%d}", hour.Add(minutes*time.Minute).UnixMilli())
	}
	onEachBackend(t, func(t *testing.T, target *node) {
		source := start(t)
		source.update("s", "spec{stats{} bucket{seconds:60} rollups{width{seconds:3600}}}"+rowAt(30))
		target.merge("s", source.serialize("s"))
		wantEqual(t, target.result("s", "").GetStart().AsTime(), hour.Add(30*time.Minute))

		must(t, errorOf(source.alterWith("retain{seconds:3600}")))
		source.update("s", rowAt(10))
		source.update("s", rowAt(50))
		target.merge("s", source.serialize("s"))
		result, summary := target.result("s", ""), target.describe("s")
		wantEqual(t, result.GetCount(), 3)
		want := timeRange{hour, hour.Add(time.Hour)}.String()
		wantEqual(t, rangeOf(result.GetStart(), result.GetEnd()).String(), want)
		wantEqual(t, rangeOf(summary.GetStart(), summary.GetEnd()).String(), want)
	})
}
