package countmin

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStorageNeverChangesAnAnswer(t *testing.T) {
	for depth := 3; depth <= 5; depth++ {
		passThroughEveryStorage(t, depth)
	}
}

func passThroughEveryStorage(t *testing.T, depth int) {
	random := rand.New(rand.NewPCG(1, 0))
	growing, wide := New(400, depth), New(400, depth)
	wide.wide = make([]uint64, wide.cells())
	var wasSparse, wasNarrow bool
	for step := range uint64(1500) {
		hash, weight := random.Uint64N(1+step/4), 1+random.Uint64N(2<<(step/40))
		if got, want := growing.Add(hash, weight), wide.Add(hash, weight); got != want {
			t.Fatalf("step %d: estimate is %d, want %d", step, got, want)
		}
		if !bytes.Equal(growing.Append(nil), wide.Append(nil)) || growing.Ceiling() != wide.Ceiling() {
			t.Fatalf("step %d: the cells differ", step)
		}
		wasSparse, wasNarrow = wasSparse || !growing.dense(), wasNarrow || growing.narrow != nil
	}
	if !wasSparse || !wasNarrow || growing.wide == nil {
		t.Error("the grid did not pass through all three kinds of storage")
	}
}

func TestAddGridAddsEveryCellInAnyStorage(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	var grids []Grid
	for _, items := range []int{0, 2, 20, 200} {
		for _, weight := range []uint64{1, 1 << 29, 1 << 40} {
			g := New(200, 3)
			for range items {
				g.Raise(random.Uint64(), weight*(1+random.Uint64N(7)))
			}
			grids = append(grids, g)
		}
	}
	for i, a := range grids {
		for j, b := range grids {
			sum := a.Clone()
			sum.AddGrid(&b)
			for cell := range uint32(sum.cells()) {
				if got, want := sum.get(cell), a.get(cell)+b.get(cell); got != want {
					t.Fatalf("grids %d and %d: cell %d is %d, want %d", i, j, cell, got, want)
				}
			}
		}
	}
}

func TestNoiseMeterFollowsTheMedianOfTheProbes(t *testing.T) {
	for _, width := range []int{1, 7, 300} {
		random := rand.New(rand.NewPCG(2, 0))
		g := New(width, 3)
		var meter NoiseMeter
		for step := range 3000 {
			var estimates []uint64
			for _, hash := range probes {
				estimates = append(estimates, g.Estimate(hash))
			}
			slices.Sort(estimates)
			if got := meter.Read(&g); got != estimates[7] || g.Noise() != got {
				t.Fatalf("width %d, step %d: noise is %d, probes are %v", width, step, got, estimates)
			}
			g.Add(random.Uint64(), 1+random.Uint64N(5))
		}
	}
}
