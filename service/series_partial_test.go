package service_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service"
)

// startWithSteadyRows moves synctest's clock on from midnight, and sends the summary s a row of value
// 2 for every ten seconds of the way.
func startWithSteadyRows(t *testing.T, spec string, elapsed time.Duration) *node {
	midnight, rows := time.Now().UnixMilli(), int(elapsed/(10*time.Second))
	time.Sleep(elapsed)
	n := startWith(t, service.Config{InMemory: true})
	times := column(rows, func(i int) int { return int(midnight) + 10_000*i })
	n.update("s", "spec{"+spec+"} batch{times_unix_ms:"+times+" values:"+column(rows, func(int) int { return 2 })+"}")
	return n
}

func TestAnIntervalThatIsNotWholeIsNoFall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startWithSteadyRows(t, "stats{} bucket{seconds:60} retain{seconds:10800}", 3*time.Hour+20*time.Minute)
		const hourly = "interval{duration{seconds:3600}} derivative:1 "
		for metric, want := range map[string]string{
			"figure{statistic:STATISTIC_COUNT}":                               "count: 240(partial) 360 360>0 120(partial)",
			"figure{statistic:STATISTIC_SUM}":                                 "sum: 480(partial) 720 720>0 240(partial)",
			"figure{statistic:STATISTIC_MEAN}":                                "mean: 2(partial) 2>0 2>0 2>0(partial)",
			"figure{statistic:STATISTIC_SUM} over{statistic:STATISTIC_COUNT}": "sum/count: 2(partial) 2>0 2>0 2>0(partial)",
			"figure{statistic:STATISTIC_MAX} over{statistic:STATISTIC_COUNT}": "max/count: 0.008333333333333333(partial) " +
				"0.005555555555555556 0.005555555555555556>0 0.016666666666666666(partial)",
		} {
			n.wantSeries("s", hourly+"metrics{"+metric+"}", want)
			n.wantSeries("s", hourly+"metrics{"+metric+"} gaps:GAPS_ZERO selection{last{seconds:86400}}", want)
		}

		n.update("users", `spec{distinct{} bucket{seconds:3600}} batch{items:["a", "b", "a"]`+
			timesColumn(t, "2000-01-01T02:00:00Z", "2000-01-01T02:30:00Z", "2000-01-01T03:00:00Z")+"}")
		n.wantSeries("users", hourly+"metrics{figure{statistic:STATISTIC_DISTINCT}}", "distinct: 2 1(partial)")
		time.Sleep(40 * time.Minute)
		n.wantSeries("users", hourly+"metrics{figure{statistic:STATISTIC_DISTINCT}}", "distinct: 2 1>-1")
	})
}
