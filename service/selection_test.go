package service_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// wantGroups compares a query's results, less the figures of their values.
func (n *node) wantGroups(name, selection string, want ...string) {
	n.t.Helper()
	results := n.query(name, "selection{"+selection+"}")
	if len(results) != len(want) {
		n.t.Fatalf("%s: got %v, want %q", selection, results, want)
	}
	for i, result := range results {
		result.Stats = nil
		wantMessage(n.t, result, want[i])
	}
}

func label(name, value string) string { return fmt.Sprintf(" labels{key:%q value:%q} ", name, value) }

func TestLabelsFilterAndGroup(t *testing.T) {
	forEachRestart(t, func(_ *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{} labels:["host", "path"]}
			batch{labels{name:"path" values:["c", "bc", "c", "", "c"]} labels{name:"host" values:["ab", "a", "ab", "é", "a"]}}`)
		n.merge("s", n.snapshotOf(`stats{} labels:["host", "path"]`, `labels{name:"host" values:"a"} labels{name:"path" values:["c", "d"]}`))
		restart()
		n.wantGroups("s", ``, `count:7`)
		n.wantGroups("s", `by:"host"`, `count:4`+label("host", "a"), `count:2`+label("host", "ab"), `count:1`+label("host", "é"))
		n.wantGroups("s", `where{name:"path" values:["c", ""]}`, `count:5`)
		n.wantGroups("s", `where{name:"path" values:"c"} where{name:"host" values:"a"}`, `count:2`)
		n.wantGroups("s", `by:["path", "host", "path"] where{name:"path" values:["c", "bc"]}`,
			`count:1`+label("path", "bc")+label("host", "a"),
			`count:2`+label("path", "c")+label("host", "a"),
			`count:2`+label("path", "c")+label("host", "ab"))
		n.wantGroups("s", `where{name:"host" values:"unknown"}`, `count:0`)
		n.wantGroups("s", `where{name:"host" values:"unknown"} by:"path"`)
	})
}

func TestRangesAreHalfOpenAndWidenedToBuckets(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{} bucket{seconds:60}} batch{times_unix_ms:[180000, -1, 0, 59999, 60000, -60000, -60001]}`)
	for selection, want := range map[string]string{
		``:                                   `count:7 start{seconds:-120} end{seconds:240}`,
		`from{} to{seconds:60}`:              `count:2 start{} end{seconds:60}`,
		`to{seconds:60 nanos:1}`:             `count:6 start{seconds:-120} end{seconds:120}`,
		`from{seconds:-1} to{seconds:599}`:   `count:6 start{seconds:-60} end{seconds:600}`,
		`to{}`:                               `count:3 start{seconds:-120} end{}`,
		`from{seconds:119}`:                  `count:2 start{seconds:60} end{seconds:240}`,
		`from{seconds:120} to{seconds:180}`:  `count:0 start{seconds:120} end{seconds:180}`,
		`from{seconds:600}`:                  `count:0`,
		`from{seconds:-6000} to{seconds:60}`: `count:5 start{seconds:-6000} end{seconds:60}`,
	} {
		n.wantGroups("s", selection, want)
	}
	described := n.describe("s")
	wantEqual(t, described.GetCells(), 5)
	wantEqual(t, [2]int64{described.GetStart().GetSeconds(), described.GetEnd().GetSeconds()}, [2]int64{-120, 240})
}

func TestAShortRangeThatCutsABucketIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(40 * time.Minute)
		n := startWith(t, service.Config{InMemory: true})
		n.update("hours", `spec{outlier{window{seconds:3600}}} batch{rows:1}`)
		n.create("days", `stats{} bucket{seconds:86400}`)
		n.create("bins", `stats{} bin:0.1`)
		at := func(field, text string) string {
			moment, err := time.Parse(time.RFC3339, text)
			must(t, err)
			return fmt.Sprintf(" %s{seconds:%d nanos:%d}", field, moment.Unix(), moment.Nanosecond())
		}
		between := func(from, to string) string { return at("from", from) + at("to", to) }
		for _, c := range []struct{ name, selection, phrase string }{
			{"hours", "last{seconds:300}", "last 5m is shorter than a bucket, which cannot be split; ask for 1h or more"},
			{"hours", "last{seconds:3599}", "ask for 1h or more"},
			{"hours", at("from", "2000-01-01T00:35:00Z"), "nearest whole range is from 2000-01-01T00:00:00Z"},
			{"hours", at("from", "1999-12-31T23:40:01Z"), "nearest whole range is from 1999-12-31T23:00:00Z"},
			{"hours", between("1969-12-31T23:05:00Z", "1969-12-31T23:10:00Z"), "is from 1969-12-31T23:00:00Z to 1970-01-01T00:00:00Z"},
			{"hours", between("1999-05-01T00:00:00Z", "1999-05-01T01:00:00.000000001Z"), "is from 1999-05-01T00:00:00Z to 1999-05-01T01:00:00Z"},
			{"hours", between("1999-05-01T00:00:01Z", "1999-05-01T10:00:00Z"), "is from 1999-05-01T00:00:00Z to 1999-05-01T10:00:00Z"},
			{"days", between("1999-03-03T00:00:00+01:00", "1999-03-04T00:00:00+01:00"), "is from 1999-03-03T00:00:00Z to 1999-03-04T00:00:00Z"},
			{"bins", "from_bin:0.32 to_bin:0.58", "is from 0.3 to 0.6"},
			{"bins", "from_bin:-0.04 to_bin:-0.01", "is from -0.1 to 0"},
		} {
			request := "selection{" + c.selection + "}"
			wantFault(t, errorOf(n.tryQuery(c.name, request)), fault.InvalidQuery, c.phrase)
			wantFault(t, errorOf(n.trySeries(c.name, request)), fault.InvalidQuery, c.phrase)
			if c.name == "hours" {
				n.outliers(c.name, request)
			}
		}
		for _, selection := range []string{"last{seconds:3600}", at("from", "2000-01-01T00:00:00Z"), at("from", "1999-12-31T23:40:00Z"), at("to", "2000-01-01T00:01:00Z")} {
			wantEqual(t, n.result("hours", "selection{"+selection+"}").GetCount(), 1)
		}
		n.wantGroups("bins", "from_bin:0.15 to_bin:1.15", "bin_start:0.1 bin_end:1.2")
	})
}

func TestFarApartRowsCostOnlyTheirCells(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{} bucket{nanos:1000000}} batch{times_unix_ms:[-59011459200000, 0, 250246627199999]}`)
	n.restart()
	n.wantGroups("s", ``, `count:3 start{seconds:-59011459200} end{seconds:250246627200}`)
	wantEqual(t, n.result("s", `selection{from{seconds:-62135596800} to{seconds:253402300799}}`).GetCount(), 3)
	wantEqual(t, n.result("s", `selection{to{seconds:-60000000000}}`).GetCount(), 0)
	wantEqual(t, n.result("s", `selection{from{seconds:251000000000}}`).GetCount(), 0)
}

func TestRowsWithoutTimesAreStampedOnce(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		before := time.Now().Truncate(time.Millisecond)
		n.update("s", `spec{stats{} bucket{nanos:1000000}} batch{values:[1, 2]}`)
		if stamp := n.describe("s").GetStart().AsTime(); stamp.Before(before) || stamp.After(time.Now()) {
			t.Errorf("rows sent at %v are stamped %v", before, stamp)
		}
		n.update("s", fmt.Sprintf(`batch{values:[3, 4, 5] times_unix_ms:%d}`, before.Add(-time.Hour).UnixMilli()))
		snapshot := n.serialize("s")
		restart()
		n.wantSnapshot("s", snapshot)
		wantEqual(t, n.result("s", `selection{last{seconds:1800}}`).GetCount(), 2)
		wantEqual(t, n.result("s", `selection{last{seconds:7200}}`).GetCount(), 5)
		wantEqual(t, n.result("s", "").GetStats().GetLast(), 2)
	})
}

func TestBins(t *testing.T) {
	n := start(t)
	n.update("whole", `spec{stats{} bin:1} batch{values:-0.5}`)
	n.wantGroups("whole", ``, `count:1 bin_start:-1 bin_end:0`)
	n.update("tenths", `spec{stats{} bin:0.1} batch{values:[0.3, 0.29, 0.39, 0.4, 0.7]}`)
	n.update("tenths", `batch{values:[8, 9] bins:0.7}`)
	n.crash()
	n.wantGroups("tenths", `from_bin:0.3 to_bin:0.4`, `count:2 bin_start:0.3 bin_end:0.4`)
	n.wantGroups("tenths", `from_bin:0.35 to_bin:1.41`, `count:6 bin_start:0.3 bin_end:1.5`)
	n.wantGroups("tenths", `from_bin:0.7`, `count:3 bin_start:0.7 bin_end:0.8`)
	n.wantGroups("tenths", `to_bin:0.3`, `count:1 bin_start:0.2 bin_end:0.3`)
	wantEqual(t, n.result("tenths", `selection{from_bin:-inf to_bin:inf}`).GetCount(), 7)

	n.update("items", `spec{hybrid{} bin:50} batch{items:["a", "b", "b", "a"] bins:[49, 50, 99, 100]}`)
	wantMessage(t, n.result("items", `selection{from_bin:50 to_bin:100}`).GetTop()[0], `item:"b" estimate:2 low:2 high:2 certain:true`)
}

func TestRowsPastRetentionAreCountedAndDropped(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		now := time.Now()
		n.create("s", `stats{} bucket{seconds:60} retain{seconds:3600}`)
		batch := fmt.Sprintf(`batch{times_unix_ms:[0, %d, %d, %d]}`, now.UnixMilli(), now.Add(-2*time.Hour).UnixMilli(), now.Add(-30*time.Minute).UnixMilli())
		wantMessage(t, n.update("s", batch+` producer:"p"`), `accepted:2 expired:2 offset:4`)
		restart()
		n.wantCount("s", 2)
		wantMessage(t, n.update("s", batch+` producer:"p" offset:3`), `repeated:1 accepted:2 expired:1 offset:7`)
		if covered := n.result("s", `selection{from{}}`).GetStart().AsTime(); covered.Before(now.Add(-61 * time.Minute)) {
			t.Errorf("the answer claims to cover expired time, from %v", covered)
		}
	})
}

func TestExpiryReachesMergedRowsAndFreesCells(t *testing.T) {
	n := startWith(t, service.Config{MaxCells: 1})
	n.update("s", `spec{stats{} bucket{nanos:1000000} retain{nanos:200000000}} batch{rows:2}`)
	origin, snapshot := n.ownOrigin("s"), n.serialize("s")
	n.merge("copy", snapshot)
	time.Sleep(210 * time.Millisecond)
	n.merge("late", snapshot)
	n.crash()
	for _, name := range []string{"s", "copy", "late"} {
		n.wantCount(name, 0)
		wantMessage(t, n.merge(name, snapshot), fmt.Sprintf(`origins{id:%q version:2 outcome:MERGE_OUTCOME_IGNORED}`, origin))
		n.wantSnapshot(name, n.serialize("s"))
	}
	wantMessage(t, n.update("s", `batch{rows:1}`), `accepted:1`)
}
