package service_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service"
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
