package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// forEachTopKind gives a test the spec of each top-n kind with that many counters.
func forEachTopKind(t *testing.T, counters int, test func(t *testing.T, n *node, spec string)) {
	for _, name := range []string{"cms", "spacesaving", "hybrid"} {
		t.Run(name, func(t *testing.T) { test(t, start(t), fmt.Sprintf("%s{counters:%d}", name, counters)) })
	}
}

// column writes n values as a list in text format.
func column[T any](n int, value func(i int) T) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf("%#v", value(i))
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// sevens is a batch of rows that are all 7, or "7".
func (k kind) sevens(rows int) string {
	if k.items {
		return "items:" + column(rows, func(int) string { return "7" })
	}
	return "values:" + column(rows, func(int) int { return 7 })
}

func TestCountsPass32Bits(t *testing.T) {
	forEachTopKind(t, 10, func(t *testing.T, n *node, spec string) {
		n.create("s", spec)
		n.update("s", `batch{items:"a" weights:4294967295}`)
		n.update("s", `batch{items:"a" weights:2}`)
		n.restart()
		wantMessage(t, n.result("s", "").GetTop()[0], `item:"a" estimate:4294967297 low:4294967297 high:4294967297 certain:true`)
	})
}

func TestNoItemIsListedTwice(t *testing.T) {
	forEachTopKind(t, 3, func(t *testing.T, n *node, spec string) {
		n.update("s", `spec{`+spec+`} batch{items:["a", "b", "c", "d", "a", "b", "c", "d", "a"]}`)
		got := n.result("s", "")
		wantEqual(t, len(got.GetTop()), 3)
		wantEqual(t, got.GetCount(), 9)
		checkItemBounds(t, got, map[string]uint64{"a": 3, "b": 2, "c": 2, "d": 2})
	})
}

func TestReloadingInventsNoError(t *testing.T) {
	forEachTopKind(t, 100, func(t *testing.T, n *node, spec string) {
		n.merge("s", n.snapshotOf(spec, `items:["a", "d"] weights:[3, 2]`))
		n.merge("s", n.snapshotOf(spec, `items:["b", "d"] weights:[3, 2]`))
		n.restart()
		wantMessage(t, &summaryv1.Result{Top: n.result("s", "").GetTop()}, `
			top{item:"d" estimate:4 low:4 high:4 certain:true}
			top{item:"a" estimate:3 low:3 high:3 certain:true}
			top{item:"b" estimate:3 low:3 high:3 certain:true}`)
	})
}

func TestHeavyNewcomerLeads(t *testing.T) {
	forEachTopKind(t, 2, func(t *testing.T, n *node, spec string) {
		n.update("s", `spec{`+spec+`} batch{items:["a", "b", "c"] weights:[1, 1, 1000]}`)
		wantEqual(t, n.result("s", "").GetTop()[0].GetItem(), "c")
	})
}

func TestItemHiddenInEveryShardIsBounded(t *testing.T) {
	forEachTopKind(t, 2, func(t *testing.T, n *node, spec string) {
		truth := map[string]uint64{"x": 12}
		for _, shard := range []string{"a", "b", "c"} {
			n.merge("s", n.snapshotOf(spec, fmt.Sprintf(`items:["x", "%s1", "%[1]s2"] weights:[4, 5, 5]`, shard)))
			truth[shard+"1"], truth[shard+"2"] = 5, 5
		}
		checkItemBounds(t, n.result("s", `count_of:"x"`), truth)
	})
}

func TestTopCutsTheListAndRaisesTheBound(t *testing.T) {
	n := start(t)
	n.update("s", `spec{hybrid{}} batch{items:["a", "b", "c"] weights:[5, 9, 2]}`)
	wantMessage(t, n.result("s", `top:1 count_of:["c", "z"]`), `count:16 unlisted_high:5 reliability:1
		top{item:"b" estimate:9 low:9 high:9 certain:true} frequencies{item:"c" estimate:2 low:2 high:2} frequencies{item:"z"}`)
	wantMessage(t, n.result("s", `top:0`), `count:16 unlisted_high:9 reliability:1`)
	n.update("s", `batch{items:`+column(20, func(i int) string { return fmt.Sprint(i) })+`}`)
	wantEqual(t, len(n.result("s", "").GetTop()), 10)
}

func TestQuantilesNeverFall(t *testing.T) {
	n := start(t)
	n.update("s", `spec{quantile{}} batch{values:`+column(10000, func(i int) int { return i + 1 })+`}`)
	var values []float64
	for _, q := range n.result("s", "quantiles:"+column(1001, func(i int) float64 { return float64(i) / 1000 })).GetQuantiles() {
		values = append(values, q.GetValue())
	}
	if len(values) != 1001 || !slices.IsSorted(values) || values[0] != 1 || values[1000] != 10000 {
		t.Errorf("got %v, want 1,001 values that rise from 1 to 10000", values)
	}
}

func TestQuantilesOfEqualValuesAreExact(t *testing.T) {
	n := start(t)
	n.update("s", `spec{quantile{}} batch{values:[1, 1, 1]}`)
	wantMessage(t, n.result("s", ""), `count:3 stats{sum:3 min:1 max:1 mean:1 last:1} quantiles{quantile:0.5 value:1 low:1 high:1}
		quantiles{quantile:0.9 value:1 low:1 high:1} quantiles{quantile:0.99 value:1 low:1 high:1}`)
}

func TestMedianStepsTowardsEachValue(t *testing.T) {
	n := start(t)
	n.update("s", `spec{median{learning_rate:0.7}} batch{values:[100, 150, 200, 10, 20, 30, 40, 50, 90, 500, 299, 344, 999, 73, 89]}`)
	got := n.result("s", "").GetMedian()
	wantNear(t, "the estimate", got.GetEstimate(), 98.6, 1e-12)
	wantEqual(t, [2]float64{got.GetCurrent(), got.GetBalance()}, [2]float64{89, 7.0 / 9})
}

func TestLastIsOfTheLaterRowWhateverItsCell(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		for _, kind := range []string{"stats", "quantile", "exact", "median"} {
			wantLast := func(want float64) {
				result := n.result(kind, "")
				wantEqual(t, result.GetStats().GetLast()+result.GetMedian().GetCurrent(), want)
			}
			n.create(kind, kind+`{} labels:"l" bin:10`)
			n.update(kind, `batch{values:[35, 25, 15] times_unix_ms:7 labels{name:"l" values:["c", "a", "b"]}}`)
			wantLast(15)
			restart()
			n.update(kind, `batch{values:[5, 45] times_unix_ms:[7, 6] labels{name:"l" values:["a", "d"]}}`)
			restart()
			wantLast(5)
		}
	})
}

func TestVarianceDoesNotCancel(t *testing.T) {
	n := start(t)
	n.update("whole", `spec{stats{}} batch{values:[1000000001, 1000000002, 1000000003]}`)
	for _, value := range []string{"1000000001", "1000000002", "1000000003"} {
		n.merge("merged", n.snapshotOf(`stats{}`, "values:"+value))
	}
	for _, name := range []string{"whole", "merged"} {
		wantNear(t, name, n.result(name, "").GetStats().GetVariance(), 2.0/3, 1e-15)
	}
}

func TestRowsWithoutValuesAreOnlyCounted(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{}} batch{rows:3}`)
	wantMessage(t, n.result("s", ""), `count:3`)
	n.update("s", `batch{values:[2, 4]}`)
	wantMessage(t, n.result("s", ""), `count:5 stats{sum:6 min:2 max:4 mean:3 variance:1 last:4}`)
}

func TestMergingEmpties(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			n := start(t)
			n.create("s", k.spec)
			empty := n.snapshotOf(k.spec, "")
			wantMessage(t, n.merge("s", empty), "")
			k.checkResult(t, n.result("s", k.ask), nil)
			n.merge("s", n.snapshotOf(k.spec, k.sevens(1)))
			n.merge("s", empty)
			k.checkResult(t, n.result("s", k.ask), [][]row{{{item: "7", value: 7, weight: 1}}})
		})
	}
}
