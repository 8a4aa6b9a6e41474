package service_test

import (
	"fmt"
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func (n *node) tryOutliers(name, request string) (*summaryv1.QueryOutliersResponse, error) {
	n.t.Helper()
	message := parse[summaryv1.QueryOutliersRequest](n.t, request)
	message.Name = name
	return n.QueryOutliers(n.t.Context(), message)
}

func (n *node) outliers(name, request string) *summaryv1.QueryOutliersResponse {
	n.t.Helper()
	response, err := n.tryOutliers(name, request)
	must(n.t, err)
	return response
}

// visits is a batch in which a client has the given number of rows in each minute from 0 on.
func visits(client string, perMinute ...int) string {
	var times []string
	for minute, rows := range perMinute {
		for range rows {
			times = append(times, fmt.Sprint(minute*60_000))
		}
	}
	return fmt.Sprintf(` batch{times_unix_ms:[%s] labels{name:"client" values:%q}}`, strings.Join(times, ","), client)
}

const byMinute = `outlier{window{seconds:60}} labels:"client"`

func TestASteadyStreamHasNoOutlierAtItsEdges(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.update("steady", "spec{outlier{window{seconds:600} slide{seconds:60} ratio:1.2 direction:DIRECTION_BOTH min_count:0}} batch{"+
		"times_unix_ms:"+column(1230, func(i int) int { return 420_000 + 6000*i })+" values:"+column(1230, func(int) float64 { return 0.1 })+"}")
	for _, baseline := range []string{"OVERALL", "PREVIOUS", "AGO lookback{seconds:1800}", "TRAILING lookback{seconds:3600}"} {
		for _, measure := range []string{"COUNT", "SUM", "MEAN"} {
			wantEqual(t, n.outliers("steady", "rule{measure:MEASURE_"+measure+" baseline:BASELINE_"+baseline+"}").GetOutliers(), nil)
		}
	}
}

func TestAnOutlierDoesNotHideBetweenShards(t *testing.T) {
	nodes := startCluster(t, 3)
	for i, n := range nodes {
		// The rules differ, and the last node alone knows how far the range reaches.
		n.update("hits", fmt.Sprintf(`spec{outlier{window{seconds:60} ratio:%d} labels:"client"}`, 3+3*i)+visits("thief", 0, 3))
		n.update("hits", visits("other", append(make([]int, 6+2*i), 1)...))
		wantEqual(t, n.outliers("hits", "").GetOutliers(), nil)
	}
	const request = `selection{cluster:true where{name:"client" values:"thief"} from{seconds:60} to{seconds:61}} rule{floor:0}`
	const found = `labels{key:"client" value:"thief"} start{seconds:60} end{seconds:120} value:9 baseline:1 ratio:9`
	wantMessage(t, nodes[0].outliers("hits", "selection{cluster:true}").GetOutliers()[0], found)
	wantEqual(t, nodes[2].outliers("hits", "selection{cluster:true}").GetOutliers(), nil)
	wantEqual(t, nodes[1].outliers("hits", request).GetOutliers()[0].GetBaseline(), 9.0/10)
}

func TestAOneOffBurstIsAnOutlierAndAOneOffVisitIsNot(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.update("hits", "spec{"+byMinute+"}"+visits("visitor", 1))
	n.update("hits", visits("another", 0, 0, 0, 0, 1))
	n.update("hits", visits("burst", 0, 0, 0, 0, 0, 0, 0, 0, 4, 5))
	const burst = `labels{key:"client" value:"burst"} baseline:1 `
	const rest = `episodes{` + burst + `start{seconds:480} end{seconds:600} value:5 ratio:5 windows:2} by:"client" start{} end{seconds:600} nodes_covered:1 nodes_known:1
		rule{window{seconds:60} slide{seconds:60} measure:MEASURE_COUNT baseline:BASELINE_OVERALL ratio:3 direction:DIRECTION_UP min_count:1 floor:1}`
	wantMessage(t, n.outliers("hits", "episodes_only:true"), rest)
	wantMessage(t, n.outliers("hits", ""), rest+`outliers{`+burst+`start{seconds:480} end{seconds:540} value:4 ratio:4}
		outliers{`+burst+`start{seconds:540} end{seconds:600} value:5 ratio:5}`)
}

func TestOverridesReplaceOnlyTheirParts(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.create("s", `outlier{window{seconds:6} slide{seconds:1 nanos:500000000} baseline:BASELINE_AGO lookback{seconds:12} ratio:2}`)
	wantEqual(t, n.outliers("s", "").GetRule().GetMeasure(), summaryv1.Measure_MEASURE_COUNT)
	n.update("s", "batch{values:1}")
	wantEqual(t, n.outliers("s", "").GetStart(), nil)
	const kept = "window{seconds:6} direction:DIRECTION_UP ratio:2 "
	for request, want := range map[string]string{
		"slide{seconds:3} min_count:0":                     "slide{seconds:3} measure:MEASURE_MEAN baseline:BASELINE_AGO lookback{seconds:12} min_count:0",
		"slide{seconds:3} lookback{seconds:3} floor:7":     "slide{seconds:3} measure:MEASURE_MEAN baseline:BASELINE_AGO lookback{seconds:3} min_count:1 floor:7",
		"baseline:BASELINE_PREVIOUS measure:MEASURE_COUNT": "slide{seconds:1 nanos:500000000} measure:MEASURE_COUNT baseline:BASELINE_PREVIOUS min_count:1 floor:1",
	} {
		wantMessage(t, n.outliers("s", "rule{"+request+"}").GetRule(), kept+want)
	}
}

func TestRulesMayDifferWhereTheBucketsAgree(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.create("s", `outlier{window{seconds:600} slide{seconds:240}}`)
		const other = `outlier{window{seconds:3600} ratio:9} bucket{seconds:120}`
		n.update("s", "spec{"+other+"} batch{values:1}")
		n.merge("s", n.snapshotOf(other, "values:2"))
		_, err := n.tryMerge("s", n.snapshotOf(`outlier{window{seconds:600}}`, "values:3"))
		wantFault(t, err, fault.SpecMismatch, "bucket", "2m", "10m")
		const same = `window{seconds:600} slide{seconds:240} `
		n.create("s", `outlier{`+same+`ratio:3 baseline:BASELINE_OVERALL} bucket{seconds:120}`)
		for part, phrase := range map[string]string{
			"ratio:4": "ratio: summary s has 3, the request has 4", "direction:DIRECTION_DOWN": "has up, the request has down",
			"measure:MEASURE_SUM": "has none, the request has sum", "floor:0": "has none, the request has 0",
		} {
			_, err = n.tryCreate("s", "outlier{"+same+part+"}")
			wantFault(t, err, fault.NameTaken, phrase)
		}
		restart()
		n.wantCount("s", 2)
		wantMessage(t, n.describe("s").GetSpec(), `bucket{seconds:120}
			outlier{window{seconds:600} slide{seconds:240} baseline:BASELINE_OVERALL ratio:3 direction:DIRECTION_UP min_count:1}`)
	})
}

func TestBadOutlierSpecsAndQuestionsAreRefused(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	for spec, phrase := range map[string]string{
		`outlier{}`:                                                               "needs a window",
		`outlier{window{}}`:                                                       "window is 0s",
		`outlier{window{seconds:60}} bin:1`:                                       "no bin",
		`outlier{window{seconds:60} slide{seconds:-1}}`:                           "slide is -1s",
		`outlier{window{seconds:60}} bucket{seconds:40}`:                          "the window, 1m, is not a multiple of the bucket width, 40s",
		`outlier{window{seconds:60} ratio:nan}`:                                   "ratio is NaN",
		`outlier{window{seconds:60} direction:7}`:                                 "direction",
		`outlier{window{seconds:60} baseline:BASELINE_AGO lookback{seconds:100}}`: "a bucket of 20s",
	} {
		_, err := n.tryCreate("bad", spec)
		wantFault(t, err, fault.InvalidSpec, phrase)
	}
	n.update("hits", "spec{"+byMinute+"}"+visits("a", 1))
	for request, phrase := range map[string]string{
		`rule{slide{seconds:90}}`:          "the slide, 1m30s, is not a multiple of the bucket width, 1m",
		`rule{baseline:BASELINE_TRAILING}`: "need a lookback",
		`rule{lookback{seconds:60}}`:       "take a lookback",
		`rule{ratio:0}`:                    "ratio is 0",
		`rule{measure:MEASURE_SUM}`:        "no selected row has a value",
		`selection{by:"host"}`:             "unknown label",
	} {
		_, err := n.tryOutliers("hits", request)
		wantFault(t, err, fault.InvalidQuery, phrase)
	}
	n.create("plain", "stats{} bucket{seconds:60}")
	_, err := n.tryOutliers("plain", "")
	wantFault(t, err, fault.InvalidQuery, "kind stats has no outlier rule")
}

func TestAStrayRowCostsNothingAndAHugeReplyIsRefused(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	const spec = `spec{outlier{window{seconds:2} slide{seconds:1} direction:DIRECTION_DOWN} labels:"client"}`
	n.update("stray", spec+` batch{times_unix_ms:[0, 1750000000000] labels{name:"client" values:"a"}}`)
	wantEqual(t, n.outliers("stray", "").GetEpisodes(), nil)
	wantEqual(t, n.outliers("stray", "rule{min_count:0} episodes_only:true").GetEpisodes()[0].GetWindows(), 1749999998)
	_, err := n.tryOutliers("stray", "rule{min_count:0}")
	wantFault(t, err, fault.LimitExceeded, "1749999998 windows", "limit of 1000000")

	n.update("wide", spec+` batch{times_unix_ms:[0, 50000000] labels{name:"client" values:"`+strings.Repeat("x", 4096)+`"}}`)
	_, err = n.tryOutliers("wide", "rule{min_count:0}")
	wantFault(t, err, fault.LimitExceeded, "labels", "100 MiB")
	_, err = n.tryOutliers("stray", "rule{min_count:0 slide{seconds:3}} episodes_only:true")
	wantFault(t, err, fault.LimitExceeded, "more episodes than the limit of 1000000")
}
