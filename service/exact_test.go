package service_test

import (
	"slices"
	"testing"

	"github.com/summaryd/summaryd/service"
)

func TestExactCellsGrowAcrossCheckpoints(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		for _, values := range [][]float64{counting(20000, 40000), {40000}, counting(0, 20000)} {
			slices.Reverse(values)
			n.addExact("s", values)
			before := n.serialize("s")
			restart()
			n.wantSnapshot("s", before)
		}
		wantEqual(t, n.result("s", "quantiles:0.5").GetQuantiles()[0].GetValue(), 20000)
	})
}

func TestExactSnapshotStreamsFarPastTheMessageLimit(t *testing.T) {
	const batches, rows = 3, 1_000_000
	from, to := startWith(t, service.Config{InMemory: true}), start(t)
	for i := range batches {
		from.addExact("s", counting(i*rows, (i+1)*rows))
	}
	to.merge("s", from.serialize("s"))
	to.restart()
	wantEqual(t, to.query("s", ""), from.query("s", ""))
	for _, n := range []*node{from, to} {
		if bytes := n.describe("s").GetMemoryBytes(); bytes > 12*batches*rows {
			t.Errorf("%d values take %d bytes", batches*rows, bytes)
		}
	}
}
