package service_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func TestABucketThatIsFillingIsNoFallAndThinsNoBaseline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const spec = "outlier{window{seconds:600} measure:MEASURE_COUNT direction:DIRECTION_BOTH ratio:1.1 min_count:0}"
		n := startWithSteadyRows(t, spec, 31*time.Minute)
		for _, rule := range []string{"", "baseline:BASELINE_PREVIOUS", "measure:MEASURE_SUM", "direction:DIRECTION_DOWN", "window{seconds:1200}"} {
			reply := n.outliers("s", "rule{"+rule+"}")
			wantEqual(t, reply.GetOutliers(), nil)
			wantEqual(t, reply.GetNotJudged(), "")
		}
		const falls = "rule{baseline:BASELINE_PREVIOUS direction:DIRECTION_DOWN}"
		wantEqual(t, n.outliers("s", falls).GetEnd().AsTime().Minute(), 30)
		n.wantNotJudged(falls+fmt.Sprintf(" selection{from{seconds:%d}}", time.Now().Unix()), "none in the range is over yet")

		// A rise shows at once, and a fall when its bucket ends.
		n.merge("burst", n.serialize("s"))
		n.update("burst", "batch{rows:114}")
		wantEqual(t, n.outliers("burst", "rule{baseline:BASELINE_PREVIOUS}").GetOutliers()[0].GetRatio(), 2)
		time.Sleep(9*time.Minute - time.Millisecond)
		wantEqual(t, n.outliers("s", falls).GetOutliers(), nil)
		time.Sleep(time.Millisecond)
		wantEqual(t, n.outliers("s", falls).GetOutliers()[0].GetRatio(), 0.1)
	})
}

// wantNotJudged asks the summary s.
func (n *node) wantNotJudged(request, why string) {
	n.t.Helper()
	if reply := n.outliers("s", request); reply.GetStart() != nil || !strings.Contains(reply.GetNotJudged(), why) {
		n.t.Fatalf("%s: got %v, want nothing judged, because %s", request, reply, why)
	}
}

func TestAReplySaysWhyNothingWasJudged(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.create("s", byMinute)
	n.wantNotJudged("", "no rows")
	n.update("s", visits("a", 2, 2, 2))
	n.update("s", visits("new", 0, 0, 1))
	const newcomer = `selection{where{name:"client" values:"new"}} `
	n.wantNotJudged("selection{from{seconds:600}}", "none starts in the range asked")
	n.wantNotJudged("selection{last{seconds:60}} rule{baseline:BASELINE_PREVIOUS}", "silent for longer needs a longer baseline")
	n.wantNotJudged(`selection{where{name:"client" values:"b"}}`, "no rows match")
	n.wantNotJudged("rule{min_count:3}", "the min count is 3")
	n.wantNotJudged(newcomer+"rule{baseline:BASELINE_PREVIOUS floor:0}", "a baseline above 0")
	wantEqual(t, n.outliers("s", newcomer+"rule{baseline:BASELINE_PREVIOUS}").GetNotJudged(), "")
}

// everyMinute is an update with six rows in each minute from 200 minutes ago to the newest.
func everyMinute(now time.Time, newest int, value func(minutesAgo int) int) string {
	rows := 6 * (200 - newest + 1)
	ago := func(row int) int { return newest + row/6 }
	times := column(rows, func(row int) int { return int(now.UnixMilli()) - 60_000*ago(row) })
	return "batch{times_unix_ms:" + times + " values:" + column(rows, func(row int) int { return value(ago(row)) }) + "}"
}

// These hold however long the test takes, up to a quarter of an hour.
func TestOutliersOfAnyKindSeeAnIncidentASilenceAndNoStrayRow(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		now, steady := time.Now(), func(int) int { return 50 }
		kinds := []string{"quantile{} rollups{width{seconds:3600}}", "exact{}"}
		for i, kind := range kinds {
			spec := "spec{" + kind + " bucket{seconds:60}} "
			n.update(fmt.Sprint("slow", i), spec+everyMinute(now, 0, func(ago int) int { return map[bool]int{true: 5000, false: 50}[ago < 4] }))
			n.update(fmt.Sprint("silent", i), spec+everyMinute(now, 40, steady))
			n.update(fmt.Sprint("stray", i), spec+everyMinute(now, 1, steady))
			n.update(fmt.Sprint("stray", i), "batch{times_unix_ms:0 values:50}")
		}
		const rule = "rule{window{seconds:600} slide{seconds:60} ratio:2 "
		const trailing = rule + "baseline:BASELINE_TRAILING lookback{seconds:3600} "
		for _, reader := range []func() *node{func() *node { return n }, afterRestart} {
			n = reader()
			for i := range kinds {
				slow := n.outliers(fmt.Sprint("slow", i), trailing+"} selection{last{seconds:1800}}")
				wantEqual(t, len(slow.GetEpisodes()), 1)
				wantEqual(t, slow.GetEpisodes()[0].GetBaseline(), 50)
				silent := n.outliers(fmt.Sprint("silent", i), trailing+"measure:MEASURE_COUNT direction:DIRECTION_DOWN min_count:0} selection{last{seconds:1800}}")
				wantEqual(t, silent.GetEpisodes()[0].GetRatio(), 0)
				for _, request := range []string{rule, trailing} {
					stray := n.outliers(fmt.Sprint("stray", i), request+"measure:MEASURE_COUNT}")
					wantEqual(t, stray.GetEpisodes(), nil)
					wantEqual(t, stray.GetNotJudged(), "")
				}
			}
		}
	})
}

func TestALiveQuestionReadsByTheRuleOfTheNodeAsked(t *testing.T) {
	nodes, now := startCluster(t, 2), time.Now()
	nodes[0].create("s", "outlier{window{seconds:60} baseline:BASELINE_AGO lookback{seconds:7200}}")
	nodes[1].update("s", "spec{outlier{window{seconds:60} baseline:BASELINE_PREVIOUS}} "+everyMinute(now, 0, func(ago int) int { return 1 + 9*(1-min(ago/100, 1)) }))
	const live = "selection{cluster:true last{seconds:1800}}"
	wantEqual(t, nodes[0].outliers("s", live).GetEpisodes()[0].GetRatio(), 10)
	wantEqual(t, nodes[1].outliers("s", live).GetEpisodes(), nil)
}

func TestItemsAreJudgedByTheirWeight(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.update("s", `spec{hybrid{} bucket{seconds:60}} batch{items:["a","a","b"] weights:[2,2,20] times_unix_ms:[0,60000,120000]}`)
	const rule = "rule{window{seconds:60} baseline:BASELINE_PREVIOUS "
	wantEqual(t, n.outliers("s", rule+"}").GetOutliers()[0].GetRatio(), 10)
	_, err := n.tryOutliers("s", rule+"measure:MEASURE_MEAN}")
	wantFault(t, err, fault.InvalidQuery, "kind hybrid has no sum or mean", "use the measure count")
	_, err = n.tryOutliers("s", rule+"} lateness{seconds:1}")
	wantFault(t, err, fault.InvalidQuery, "give last too")
}
