package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// keptSpec has minutes for 3 days, hours for 30 and days for ever.
const keptSpec = `labels:"l" bucket{seconds:60} retain{seconds:259200} rollups{width{seconds:3600} retain{seconds:2592000}} rollups{width{seconds:86400}}`

var midnight = time.Now().UTC().Truncate(24 * time.Hour)

// daysAgo returns a time of day some days before the tests began.
func daysAgo(days int, clock string) time.Time {
	offset, _ := time.ParseDuration(clock)
	return midnight.AddDate(0, 0, -days).Add(offset)
}

func between(from, to time.Time) string {
	return fmt.Sprintf("from{seconds:%d} to{seconds:%d}", from.Unix(), to.Unix())
}

// rowsAt returns an update with a row of value 1 at each time.
func rowsAt(label string, times ...time.Time) string {
	var columns strings.Builder
	for _, at := range times {
		fmt.Fprintf(&columns, "values:1 times_unix_ms:%d ", at.UnixMilli())
	}
	return fmt.Sprintf(`batch{%s labels{name:"l" values:%q}}`, &columns, label)
}

func (n *node) alterWith(request string) (*summaryv1.AlterSummaryResponse, error) {
	return n.AlterSummary(n.t.Context(), parse[summaryv1.AlterSummaryRequest](n.t, `name:"s" `+request))
}

func (n *node) eraseWith(request string) (*summaryv1.EraseCellsResponse, error) {
	return n.EraseCells(n.t.Context(), parse[summaryv1.EraseCellsRequest](n.t, `name:"s" `+request))
}

func (n *node) countIn(selection string) uint64 {
	n.t.Helper()
	return n.result("s", "selection{"+selection+"}").GetCount()
}

// wantSameAfter is wantNoChange for a node that may have no disk.
func (n *node) wantSameAfter(name string, calls func()) {
	n.t.Helper()
	before := n.serialize(name)
	calls()
	n.wantSnapshot(name, before)
}

// forEachBackend gives a test a node to write to, and a function that returns one that has been through a restart.
func forEachBackend(t *testing.T, test func(t *testing.T, n *node, afterRestart func() *node)) {
	t.Parallel()
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		test(t, n, func() *node {
			restart()
			return n
		})
	})
	t.Run("memory", func(t *testing.T) {
		n := startWith(t, service.Config{InMemory: true})
		test(t, n, func() *node { return n })
	})
	t.Run("JetStream", func(t *testing.T) {
		nats := natstest.StartSingle(t)
		joinNATS(t, nats, 1)
		test(t, joinNATS(t, nats, 0), func() *node { return joinNATS(t, nats) })
	})
}

func TestReadsUseWhatIsLeftOfEachTime(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		n.create("s", "stats{} "+keptSpec)
		for _, days := range []int{1, 10, 100} {
			wantMessage(t, n.update("s", rowsAt("a", daysAgo(days, "5h10m"), daysAgo(days, "5h40m"), daysAgo(days, "23h30m"))), "accepted:3")
		}
		n = afterRestart()
		n.wantCount("s", 9)
		wantEqual(t, n.describe("s").GetCells(), 3+2*2+3*1)
		wantEqual(t, n.countIn(between(daysAgo(1, "5h20m"), daysAgo(1, "23h31m"))), 2)
		wantEqual(t, n.countIn(between(daysAgo(10, "6h"), daysAgo(1, "5h20m"))), 2)

		widened := n.result("s", "selection{"+between(daysAgo(10, "5h20m"), daysAgo(1, "5h20m"))+"}")
		wantEqual(t, widened.GetCount(), 4)
		wantEqual(t, widened.GetStart().AsTime(), daysAgo(10, "5h"))
		wantEqual(t, widened.GetEnd().AsTime(), daysAgo(1, "5h20m"))
		_, err := n.tryQuery("s", "selection{"+between(daysAgo(100, "5h"), daysAgo(100, "6h"))+"}")
		wantFault(t, err, fault.InvalidQuery, "only buckets of 1d are left", "nearest whole range")

		_, err = n.tryQuery("s", "interval{duration{seconds:3600}}")
		wantFault(t, err, fault.InvalidQuery, "ask for the interval 1d")
		_, err = n.tryQuery("s", `interval{calendar:CALENDAR_UNIT_DAY zone:"Asia/Tokyo"}`)
		wantFault(t, err, fault.InvalidQuery, "aligned to UTC")
		inTokyo := n.query("s", `interval{calendar:CALENDAR_UNIT_DAY zone:"Asia/Tokyo"} selection{`+between(daysAgo(11, "15h"), daysAgo(9, "15h"))+"}")
		wantEqual(t, []uint64{inTokyo[0].GetCount(), inTokyo[1].GetCount()}, []uint64{2, 1})

		for days, step := range map[int]time.Duration{1: time.Minute, 10: time.Hour, 100: 24 * time.Hour} {
			series := n.series("s", "selection{"+between(daysAgo(days, "0s"), midnight)+"}")
			wantEqual(t, len(series[0].GetPoints()), days*int(24*time.Hour/step))
		}
	})
}

func TestOutliersAndCountersGoByTheFinestCellsLeft(t *testing.T) {
	n := start(t)
	n.create("s", "outlier{window{seconds:86400} measure:MEASURE_COUNT min_count:4} "+keptSpec)
	spike := daysAgo(100, "1h")
	n.update("s", rowsAt("a", daysAgo(101, "1h"), spike, spike, spike, spike, spike, daysAgo(70, "1h"), daysAgo(35, "1h"), daysAgo(2, "1h"), daysAgo(1, "1h")))
	found := n.outliers("s", "")
	wantEqual(t, len(found.GetOutliers()), 1)
	wantEqual(t, found.GetOutliers()[0].GetStart().AsTime(), daysAgo(100, "0s"))
	const hourly = "rule{window{seconds:3600} slide{seconds:3600} min_count:1} "
	wantEqual(t, n.outliers("s", hourly).GetStart().AsTime(), daysAgo(34, "0s"))
	_, err := n.tryOutliers("s", hourly+"selection{"+between(daysAgo(101, "0s"), midnight)+"}")
	wantFault(t, err, fault.InvalidQuery, "only buckets of 1d are left")

	n.create("c", "stats{} "+keptSpec)
	for i, reading := range []int{10, 50, 5, 60} {
		n.update("c", fmt.Sprintf(`batch{values:%d times_unix_ms:%d labels{name:"l" values:"a"}}`, reading, daysAgo(1, fmt.Sprint(i, "m")).UnixMilli()))
	}
	wantEqual(t, n.series("c", "counter:true interval{duration{seconds:86400}}")[0].GetPoints()[0].GetDerivative(), 40+5+55)
}

func TestAlterKeepsRowsProducersAndOldWriters(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		const spec = `spec{stats{} labels:"l" bucket{seconds:60}} producer:"p" `
		n.update("s", spec+rowsAt("a", daysAgo(100, "1h"), daysAgo(10, "1h")))
		altered, err := n.alterWith(`retain{seconds:259200} rollups{width{seconds:86400}}`)
		must(t, err)
		wantEqual(t, altered.GetCount(), 0)
		wantMessage(t, n.update("s", spec+"offset:1 "+rowsAt("a", daysAgo(10, "1h"), daysAgo(10, "2h"))), "accepted:1 repeated:1 offset:3")
		n = afterRestart()
		place, err := n.GetProducer(t.Context(), &summaryv1.GetProducerRequest{Name: "s", Producer: "p"})
		must(t, err)
		wantEqual(t, place.GetOffset(), 3)
		n.wantCount("s", 3)
		wantEqual(t, n.countIn(between(daysAgo(100, "1h"), daysAgo(100, "1h1m"))), 1)

		const month = `rollups{width{seconds:86400} retain{seconds:2592000}}`
		n.wantSameAfter("s", func() {
			_, err = n.alterWith(month)
			wantEqual(t, wantFault(t, err, fault.NotConfirmed, "1 rows")["count"], "1")
			altered, err = n.alterWith(month + " dry_run:true")
			must(t, err)
			wantEqual(t, altered.GetCount(), 1)
			for request, phrase := range map[string]string{
				`rollups{width{seconds:90}}`:                      "not a multiple",
				`rollups{width{seconds:86400} retain{seconds:5}}`: "at least as long",
				`drop_rollups{seconds:3600}`:                      "no rollup of 1h",
				`rule{ratio:2}`:                                   "no outlier rule",
			} {
				_, err = n.alterWith(request)
				wantFault(t, err, fault.InvalidSpec, phrase)
			}
			_, err = n.tryUpdate("s", rowsAt("a", time.Now().Add(25*time.Hour)))
			wantFault(t, err, fault.InvalidBatch, "over a day ahead")
		})
		_, err = n.alterWith(month + " confirm:true")
		must(t, err)
		_, err = n.alterWith(`rollups{width{seconds:86400}}`)
		must(t, err)
		n = afterRestart()
		wantMessage(t, n.update("s", rowsAt("a", daysAgo(100, "1h"), daysAgo(20, "1h"))), "accepted:1 expired:1")
		n.wantCount("s", 3)
	})
}

func TestARaisedRetentionTakesOlderRowsIfNoneWereDropped(t *testing.T) {
	n := start(t)
	n.create("s", `stats{} labels:"l" bucket{seconds:60} retain{seconds:259200}`)
	wantMessage(t, n.update("s", rowsAt("a", daysAgo(10, "1h"), daysAgo(1, "1h"))), "accepted:1 expired:1")
	_, err := n.alterWith("retain_forever:true")
	must(t, err)
	n.crash()
	n.wantCount("s", 1)
	wantMessage(t, n.update("s", rowsAt("a", daysAgo(10, "1h"))), "accepted:1")
}

func TestErasedRowsStayErased(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		edge := start(t)
		for _, writer := range []*node{n, edge} {
			writer.create("s", "quantile{} "+keptSpec)
			for _, label := range []string{"kept", "gone"} {
				writer.update("s", rowsAt(label, daysAgo(10, "1h"), daysAgo(1, "1h")))
			}
		}
		n.merge("s", edge.serialize("s"))
		old := n.serialize("s")
		n.wantSameAfter("s", func() {
			_, err := n.eraseWith("")
			wantFault(t, err, fault.InvalidQuery, "needs a filter")
			_, err = n.eraseWith(between(daysAgo(1, "1h"), daysAgo(1, "2h")))
			wantFault(t, err, fault.InvalidQuery, "cuts a bucket of 1d", midnight.Format(time.RFC3339))
			found, err := n.eraseWith(`where{name:"l" values:"gone"} dry_run:true`)
			must(t, err)
			wantMessage(t, found, "cells:10 count:4")
		})
		erased, err := n.eraseWith(`match{name:"l" type:MATCH_TYPE_REGEXP value:"g.*"}`)
		must(t, err)
		wantMessage(t, erased, "cells:10 count:4")
		n.update("s", rowsAt("gone", daysAgo(1, "1h")))
		n = afterRestart()
		n.merge("s", old)
		n.wantCount("s", 5)

		erased, err = n.eraseWith(between(daysAgo(10, "0s"), daysAgo(9, "0s")))
		must(t, err)
		wantEqual(t, erased.GetCount(), 2)
		n.update("s", rowsAt("kept", daysAgo(10, "1h")))
		n.merge("s", old)
		n.wantCount("s", 4)

		_, err = edge.tryMerge("s", n.serialize("s"))
		wantEqual(t, wantFault(t, err, fault.NotConfirmed)["count"], "3")
		confirmed := mergeHeader("s")
		confirmed.GetHeader().Confirm = true
		merged, err := edge.tryMergeStream(confirmed, mergeChunk(n.serialize("s")))
		must(t, err)
		wantEqual(t, merged.GetErased(), 3)
		edge.update("s", rowsAt("gone", daysAgo(10, "1h")))
		n.merge("s", edge.serialize("s"))
		n.wantCount("s", 5)
		edge.wantCount("s", 5)
	})
}

func TestEraseOfKeptValuesAndOfBins(t *testing.T) {
	forEachBackend(t, func(t *testing.T, n *node, afterRestart func() *node) {
		n.update("s", `spec{exact{} labels:"l" bin:10} batch{values:[1,2,15,16,25] labels{name:"l" values:["a","b","a","b","a"]}}`)
		_, err := n.eraseWith("from_bin:12")
		wantFault(t, err, fault.InvalidQuery, "cuts a bin")
		erased, err := n.eraseWith(`from_bin:10 to_bin:20 where{name:"l" values:"a"}`)
		must(t, err)
		wantMessage(t, erased, "cells:1 count:1")
		afterRestart().wantMedian("s", 4, 9)
	})
}

func TestNodesThatKeepMoreFillInForThoseThatKeepLess(t *testing.T) {
	for _, kind := range []string{"stats{}", "exact{}"} {
		nodes := startCluster(t, 3)
		edge, centre := nodes[0], nodes[1]
		edge.create("s", kind+` labels:"l" bucket{seconds:60}`)
		edge.update("s", rowsAt("a", daysAgo(10, "1h"), daysAgo(1, "1h")))
		edge.update("s", rowsAt("b", daysAgo(10, "1h")))
		centre.mergePeers("s")
		_, err := edge.alterWith("retain{seconds:259200} confirm:true")
		must(t, err)
		edge.update("s", rowsAt("a", daysAgo(1, "1h"), daysAgo(1, "2h")))
		wantAll := func(count uint64) {
			t.Helper()
			for _, n := range nodes {
				wantEqual(t, n.countIn("cluster:true "+between(daysAgo(20, "0s"), midnight)), count)
				described, err := n.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "s", Cluster: true})
				must(t, err)
				wantEqual(t, described.GetSummary().GetCount(), count)
			}
		}
		wantAll(5)
		wantEqual(t, nodes[2].mergePeers("s").GetCount(), 5)
		wantEqual(t, centre.merge("s", edge.serialize("s")).GetCount(), 5)
		_, err = edge.eraseWith(`where{name:"l" values:"a"}`)
		must(t, err)
		wantAll(1)
		wantEqual(t, centre.mergePeers("s").GetErased(), 4)
		centre.wantCount("s", 1)
	}
}

func TestMatchers(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{} labels:"l"} batch{rows:4 labels{name:"l" values:["/api/a","/api/b\nc","x/api/",""]}}`)
	for matcher, count := range map[string]uint64{
		`value:""`: 1, `type:MATCH_TYPE_NOT_EQUAL value:"/api/a"`: 3, `type:MATCH_TYPE_REGEXP value:"/api/.*"`: 2,
		`type:MATCH_TYPE_NOT_REGEXP value:"x|/api/a"`: 3,
	} {
		wantEqual(t, n.countIn(`match{name:"l" `+matcher+"}"), count)
	}
	_, err := n.tryQuery("s", `selection{match{name:"l" type:MATCH_TYPE_REGEXP value:"a)|(b"}}`)
	wantFault(t, err, fault.InvalidQuery, "RE2")
}
