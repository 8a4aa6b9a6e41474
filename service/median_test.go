package service_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func wantBoundedMedian(t tester, got *summaryv1.Median, below, above float64) {
	t.Helper()
	wantNear(t, "the estimate", got.GetEstimate(), (below+above)/2, (0.01+1e-15)*max(math.Abs(below), math.Abs(above)))
	if got.Low == nil || got.High == nil || got.GetLow() > below || got.GetHigh() < above {
		t.Fatalf("%v does not enclose %v and %v", got, below, above)
	}
	wantEqual(t, got.GetBalance(), 1)
}

func checkBoundedMedian(t tester, result *summaryv1.Result, cells [][]row) {
	sorted := sortedByValue(cells)
	wantBoundedMedian(t, result.GetMedian(), sorted[(len(sorted)-1)/2].value, sorted[len(sorted)/2].value)
	if current := result.GetMedian().GetCurrent(); !slices.Contains(possibleLasts(cells), current) {
		t.Fatalf("the current value is %v, want one of %v", current, possibleLasts(cells))
	}
}

func TestMedianWithNoRateIsWithinOnePercent(t *testing.T) {
	n := start(t)
	for i, c := range []struct {
		values       string
		below, above float64
	}{
		{column(1000, func(i int) int { return i + 1 }), 500, 501},
		{"[5, 5.1]", 5, 5.1},
		{"[100, 150, 200, 10, 20, 30, 40, 50, 90, 500, 299, 344, 999, 73, 89]", 90, 90},
		{"[-0.002, -7, 0, -0.001, -1e9]", -0.002, -0.002},
	} {
		name := fmt.Sprint("s", i)
		n.update(name, "spec{median{}} batch{values:"+c.values+"}")
		wantBoundedMedian(t, n.result(name, "").GetMedian(), c.below, c.above)
	}
}

func TestMedianKeepsItsRate(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{median{learning_rate:2}} batch{values:10}`)
		restart()
		n.create("s", `median{}`)
		n.update("s", `spec{median{}} batch{values:[50, 60]}`)
		restart()
		wantMessage(t, n.result("s", ""), `count:3 median{estimate:14 current:60 balance:3}`)

		n.create("sketch", `median{}`)
		_, err := n.tryUpdate("sketch", `spec{median{learning_rate:2}} batch{values:1}`)
		wantFault(t, err, fault.SpecMismatch, "--learning-rate")
	})
}

func TestMediansWithAndWithoutARateDoNotMix(t *testing.T) {
	nodes := startCluster(t, 2)
	nodes[0].update("s", `spec{median{}} batch{values:1}`)
	nodes[1].update("s", `spec{median{learning_rate:0.7}} batch{values:2}`)
	for i, n := range nodes {
		_, err := n.tryMerge("s", nodes[1-i].serialize("s"))
		wantFault(t, err, fault.SpecMismatch, "--learning-rate")
		_, err = n.tryQuery("s", `selection{cluster:true}`)
		wantFault(t, err, fault.SpecMismatch, "--learning-rate")
		_, err = n.cluster().MergePeers(t.Context(), &summaryv1.MergePeersRequest{Name: "s"})
		wantFault(t, err, fault.SpecMismatch, "--learning-rate")
	}
}
