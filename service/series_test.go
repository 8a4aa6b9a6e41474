package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func (n *node) trySeries(name, request string) (*summaryv1.QuerySeriesResponse, error) {
	n.t.Helper()
	return n.QuerySeries(n.t.Context(), parse[summaryv1.QuerySeriesRequest](n.t, fmt.Sprintf("name:%q %s", name, request)))
}

func (n *node) series(name, request string) []*summaryv1.Series {
	n.t.Helper()
	response, err := n.trySeries(name, request)
	must(n.t, err)
	return response.GetSeries()
}

// wantSeries checks the only series, written as its metric and then VALUE>DERIVATIVE for each point.
func (n *node) wantSeries(name, request, want string) {
	n.t.Helper()
	series := n.series(name, request)
	wantEqual(n.t, len(series), 1)
	got := series[0].GetMetric() + ":"
	for _, point := range series[0].GetPoints() {
		if point.Value == nil {
			got += " -"
		} else {
			got += fmt.Sprint(" ", point.GetValue())
		}
		if point.Derivative != nil {
			got += fmt.Sprint(">", point.GetDerivative())
		}
		if point.GetReset_() {
			got += "(reset)"
		}
		if point.GetPartial() {
			got += "(partial)"
		}
	}
	wantEqual(n.t, got, want)
}

// timesColumn writes RFC 3339 times as the column of a batch.
func timesColumn(t tester, times ...string) (column string) {
	for _, text := range times {
		at, err := time.Parse(time.RFC3339, text)
		must(t, err)
		column += fmt.Sprintf(" times_unix_ms:%d", at.UnixMilli())
	}
	return column
}

func TestMonthsAreNotTakenAsEqual(t *testing.T) {
	n := start(t)
	n.update("s", "spec{stats{} bucket{seconds:86400}} batch{values:[550, 60, 375]"+
		timesColumn(t, "2015-01-09T00:00:00Z", "2015-02-28T23:59:59Z", "2015-03-01T00:00:00Z")+"}")
	const sums = "interval{calendar:CALENDAR_UNIT_MONTH} metrics{figure{statistic:STATISTIC_SUM}} "
	n.wantSeries("s", sums+"derivative:1", "sum: 550(partial) 60>-490 375>315(partial)")
	n.wantSeries("s", sums+"derivative:2", "sum: 550(partial) 60 375>805(partial)")
	n.wantSeries("s", sums+"derivative:1 per{seconds:86400}", "sum: 550(partial) 60>-15.806451612903226 375>11.25(partial)")
}

func TestADayOf25HoursStaysWholeAcrossNodes(t *testing.T) {
	nodes := startCluster(t, 2)
	for i, at := range []string{"2024-10-26T22:00:00Z", "2024-10-27T22:30:00Z"} {
		nodes[i].update("s", "spec{stats{} bucket{seconds:3600}} batch{values:1"+timesColumn(t, at)+"}")
	}
	const days = `selection{cluster:true} interval{calendar:CALENDAR_UNIT_DAY zone:"Europe/Berlin"}`
	for _, n := range nodes {
		wantMessage(t, n.series("s", days)[0], `metric:"count" points{start{seconds:1729980000} end{seconds:1730070000} value:2}`)
		wantEqual(t, n.result("s", days).GetCount(), 2)
	}
}

func TestCounters(t *testing.T) {
	n := start(t)
	const spec = "spec{stats{} bucket{seconds:60}} "
	n.update("reset", spec+"batch{values:[100, 110, 5, 15] times_unix_ms:[0, 60000, 120000, 180000]}")
	n.wantSeries("reset", "counter:true", "last: 100 110>10 5>5(reset) 15>10")
	n.wantSeries("reset", "counter:true derivative:1 metrics{figure{statistic:STATISTIC_LAST}}", "last: 100 110>10 5>5(reset) 15>10")

	// The steps add up to 21 - 3, the rises across the buckets' edges included.
	n.update("edges", spec+"batch{values:[1, 3, 6, 10, 15, 21] times_unix_ms:[0, 30000, 60000, 90000, 120000, 150000]}")
	n.wantSeries("edges", "counter:true", "last: 3 10>7 21>11")

	// A long interval hides no reset, even where it ends higher than it began.
	n.update("hidden", spec+"batch{values:[40, 70, 5, 90, 95] times_unix_ms:[120000, 180000, 240000, 300000, 360000]}")
	n.wantSeries("hidden", "counter:true interval{duration{seconds:180}}", "last: 40(partial) 90>120(reset) 95>5(partial)")
	n.wantSeries("hidden", "counter:true interval{duration{seconds:180}} per{seconds:60}", "last: 40(partial) 90>40(reset) 95>5(partial)")
	n.wantSeries("hidden", "counter:true interval{duration{seconds:600}}", "last: 95>125(reset)(partial)")
	n.wantSeries("hidden", "counter:true interval{duration{seconds:180}} selection{from{seconds:180} to{seconds:360}}", "last: 90>90(reset)(partial)")

	// A rate goes by the times of the readings, not of their buckets.
	n.update("uneven", spec+"batch{values:[0, 40] times_unix_ms:[50000, 70000]}")
	n.wantSeries("uneven", "counter:true per{seconds:1}", "last: 0 40>2")

	// A row with no value is no reading.
	n.update("gaps", spec+"batch{values:[10, 40] times_unix_ms:[0, 180000]}")
	n.update("gaps", "batch{times_unix_ms:[120000, 240000]}")
	n.wantSeries("gaps", "counter:true per{seconds:60} interval{duration{seconds:120}}", "last: 10 40>10 -(partial)")
}

func TestDefaultMetric(t *testing.T) {
	n := start(t)
	for name, c := range map[string]struct{ spec, rows, want string }{
		"values": {"stats{}", "values:[1, 2, 6]", "mean: 1 4>3"},
		"bare":   {"stats{}", "", "count: 1 2>1"},
		"exact":  {"exact{}", "values:[1, 2, 6]", "mean: 1 4>3"},
		"median": {"median{learning_rate:1}", "values:[1, 2, 6]", "median: 1 3>2"},
		"items":  {"cms{}", `items:["a", "b", "c"]`, "count: 1 2>1"},
	} {
		n.update(name, "spec{"+c.spec+" bucket{seconds:1}} batch{times_unix_ms:[0, 1000, 1001] "+c.rows+"}")
		n.wantSeries(name, "", "count: 1 2")
		n.wantSeries(name, "derivative:1", c.want)
	}
}

func TestRowsPerDistinctItem(t *testing.T) {
	n := start(t)
	n.update("s", `spec{distinct{} bucket{seconds:1}} batch{items:["a", "a", "b", "c"] times_unix_ms:[0, 1000, 1001, 4000]}`)
	n.wantSeries("s", "interval{duration{seconds:2}} metrics{figure{statistic:STATISTIC_COUNT} over{statistic:STATISTIC_DISTINCT}}",
		"count/distinct: 1.5 - 1(partial)")
}

func TestSeriesOverBins(t *testing.T) {
	n := start(t)
	n.update("s", "spec{stats{} bin:0.1} batch{values:[1, 4, 6] bins:[-0.05, 0.3, 0.59]}")
	const sums = "interval{bin:0.3} metrics{figure{statistic:STATISTIC_SUM}} "
	wantMessage(t, n.series("s", sums+"derivative:1 per_bin:3 gaps:GAPS_INTERPOLATE")[0], `metric:"sum" points{bin:-0.3 value:1}
		points{bin:0 value:5.5 derivative:45 filled:true estimated:true} points{bin:0.3 value:10 derivative:45 estimated:true}`)
	n.wantSeries("s", sums+"selection{from_bin:0.5 to_bin:0.7}", "sum: 10 -")
	wantMessage(t, n.result("s", "interval{bin:0.3} selection{from_bin:0.1 to_bin:0.2}"), "bin_start:0 bin_end:0.3")
}

func TestSeriesOfNothing(t *testing.T) {
	n := start(t)
	n.create("s", `stats{} labels:"host" bucket{seconds:1}`)
	n.wantSeries("s", "", "count:")
	n.wantSeries("s", "counter:true selection{from{seconds:0}}", "last:")
	n.wantSeries("s", "selection{from{seconds:0} to{seconds:2}}", "count: 0 0")
	wantEqual(t, len(n.series("s", `selection{by:"host"}`)), 0)
	wantEqual(t, len(n.query("s", "interval{}")), 0)

	n.create("expired", "stats{} bucket{seconds:1} retain{seconds:60}")
	n.wantSeries("expired", "interval{calendar:CALENDAR_UNIT_DAY} selection{from{seconds:0} to{seconds:2}}", "count:")
}

func TestEachIntervalHasTheResultOfItsRange(t *testing.T) {
	n := start(t)
	n.update("s", `spec{spacesaving{} labels:"host" bucket{seconds:1}}
		batch{items:["a", "b", "a", "c"] times_unix_ms:[-1, 4000, 5999, 0] labels{name:"host" values:["x", "x", "x", "y"]}}`)
	var want []*summaryv1.Result
	for _, host := range []string{"x", "y"} {
		for from := -2; from < 6; from += 2 {
			result := n.result("s", fmt.Sprintf(`top:1 selection{where{name:"host" values:%q} from{seconds:%d} to{seconds:%d}}`, host, from, from+2))
			result.Labels = map[string]string{"host": host}
			want = append(want, result)
		}
	}
	wantEqual(t, n.query("s", `top:1 selection{by:"host"} interval{duration{seconds:2}}`), want)
}

func TestSeriesAtTheEndsOfTime(t *testing.T) {
	n := start(t)
	n.update("s", "spec{stats{} bucket{seconds:1}} batch{times_unix_ms:0}")
	for _, interval := range []string{"duration{seconds:316224000}", `calendar:CALENDAR_UNIT_YEAR zone:"Asia/Manila"`} {
		total := 0.0
		for _, point := range n.series("s", "interval{"+interval+"} selection{from{seconds:-62135596800} to{seconds:253402300799}}")[0].GetPoints() {
			must(t, point.GetStart().CheckValid())
			must(t, point.GetEnd().CheckValid())
			total += point.GetValue()
		}
		wantEqual(t, total, 1)
	}
}

func TestSeriesLimits(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.update("s", `spec{stats{} bucket{seconds:1}} batch{`+timesColumn(t, "1970-01-01T00:00:00Z", "2025-01-01T00:00:00Z")+"}")
	for request, points := range map[string]string{
		"interval{}": "1735689601",
		`interval{calendar:CALENDAR_UNIT_HOUR zone:"Europe/Berlin"}`:              "482137",
		"interval{} selection{from{seconds:0} to{seconds:100001}}":                "100001",
		"interval{calendar:CALENDAR_UNIT_DAY} selection{to{seconds:17280000000}}": "200000",
	} {
		_, err := n.trySeries("s", request)
		wantEqual(t, wantFault(t, err, fault.LimitExceeded, points, "100000"), map[string]string{"points": points, "limit": "100000"})
		_, err = n.tryQuery("s", request)
		wantFault(t, err, fault.LimitExceeded, points, "100000")
	}
	const longest = "selection{from{seconds:0} to{seconds:100000}} "
	wantEqual(t, len(n.series("s", longest)[0].GetPoints()), 100_000)
	_, err := n.trySeries("s", longest+strings.Repeat("metrics{figure{statistic:STATISTIC_COUNT}}", 11))
	wantFault(t, err, fault.LimitExceeded, "1100000 points", "limit is 1000000")

	n.update("wide", `spec{stats{} labels:"host" bucket{seconds:1}}
		batch{times_unix_ms:[0, 20000000] labels{name:"host" values:"`+strings.Repeat("x", 4000)+`"}}`)
	_, err = n.tryQuery("wide", `selection{by:"host"} interval{}`)
	wantFault(t, err, fault.LimitExceeded, "20001 results", "64 MiB")
}

func TestOverflowNeverReachesAReply(t *testing.T) {
	n := start(t)
	n.update("s", "spec{stats{} bucket{nanos:1000000}} batch{values:[1e100, 1e-300] times_unix_ms:0}")
	n.wantSeries("s", "metrics{figure{statistic:STATISTIC_MAX} over{statistic:STATISTIC_MIN}}", "max/min: -")
	_, err := n.trySeries("s", "derivative:30 per{seconds:86400} gaps:GAPS_ZERO selection{to{seconds:1}}")
	wantFault(t, err, fault.InvalidQuery, "too large", "lower order")
}

func TestSeriesRefusals(t *testing.T) {
	n := start(t)
	n.create("plain", "stats{}")
	n.create("bins", "exact{} bin:0.2")
	n.create("items", "hybrid{} bucket{seconds:60}")
	n.update("hours", "spec{stats{} bucket{seconds:3600}} batch{times_unix_ms:1700000000000}")
	n.update("days", "spec{stats{} bucket{seconds:86400}} batch{times_unix_ms:1720000000000}")
	n.update("weeks", "spec{stats{} bucket{seconds:604800}} batch{times_unix_ms:1700000000000}")
	for _, c := range []struct{ name, request, phrase string }{
		{"plain", "", "no time buckets or bins"},
		{"hours", "interval{duration{seconds:5400}}", "buckets of 30m"},
		{"hours", "interval{duration{seconds:0}}", "interval is 0s"},
		{"hours", `interval{calendar:CALENDAR_UNIT_DAY zone:"Asia/Kathmandu"}`, "00:00:00+05:45, which is inside a bucket of 1h; create the summary with buckets of 15m"},
		{"days", `interval{calendar:CALENDAR_UNIT_DAY zone:"Europe/Berlin"}`, "buckets of 1h"},
		{"days", "interval{calendar:CALENDAR_UNIT_HOUR}", "buckets of 1h"},
		{"weeks", "interval{calendar:CALENDAR_UNIT_WEEK}", "buckets of 1d"},
		{"hours", "interval{calendar:CALENDAR_UNIT_UNSPECIFIED}", "not a calendar unit"},
		{"hours", `interval{zone:"Mars/Olympus"}`, `unknown zone "Mars/Olympus"`},
		{"hours", `interval{zone:"Local"}`, "unknown zone"},
		{"hours", "interval{bin:2}", "must be a time"},
		{"bins", "interval{calendar:CALENDAR_UNIT_DAY}", "must be a number"},
		{"bins", "interval{bin:0.3}", "would cut bins of width 0.2"},
		{"bins", "interval{bin:nan}", "would cut bins"},
		{"bins", "interval{bin:1e300}", "up to 1e+15 times"},
		{"items", "metrics{figure{statistic:STATISTIC_MEAN}}", `kind hybrid has no metric "mean"; it has count`},
		{"hours", "metrics{figure{statistic:STATISTIC_SUM} over{statistic:STATISTIC_MEDIAN}}", `no metric "median"`},
		{"hours", "metrics{}", `no metric "unspecified"`},
		{"hours", strings.Repeat("metrics{}", 101), "the limit is 100"},
		{"bins", "metrics{figure{statistic:STATISTIC_QUANTILE quantile:nan}}", "not from 0 to 1"},
		{"bins", "metrics{figure{statistic:STATISTIC_MEDIAN quantile:0.9}}", "takes no quantile"},
		{"hours", "derivative:1001", "the limit is 1000"},
		{"hours", "gaps:9", "not a gap policy"},
		{"hours", "per{seconds:1}", "ask for a derivative"},
		{"hours", "derivative:1 per{seconds:-1}", "per is -1s"},
		{"hours", "derivative:1 per_bin:1", "length of time"},
		{"bins", "derivative:1 per{seconds:1}", "must be a number"},
		{"items", "counter:true", "kind hybrid lacks"},
		{"bins", "counter:true", "read over time"},
		{"hours", "counter:true gaps:GAPS_ZERO", "no gap policy"},
		{"hours", "counter:true derivative:2", "no other metric or order"},
		{"hours", "counter:true metrics{figure{statistic:STATISTIC_SUM}}", "no other metric or order"},
	} {
		_, err := n.trySeries(c.name, c.request)
		wantFault(t, err, fault.InvalidQuery, c.phrase)
	}
}
