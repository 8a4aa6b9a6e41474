package quantile

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestATableHoldsWhatAMapWouldInMemoryThatFollowsItsBins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		var whole table
		want := map[int32]uint64{}
		for range 1 + random.IntN(4) {
			var part table
			centre, spread, drift := random.Int32N(2000)-1000, int32(1)<<random.IntN(20), random.Int32N(3)
			for i := range random.Int32N(1 << random.IntN(12)) {
				key, weight := centre+random.Int32N(spread)+i*drift, uint64(1)
				if trial%3 == 0 {
					weight <<= random.IntN(35)
				}
				part.add(key, weight)
				want[key] += weight
			}
			clone := part.cloneCovering(&whole)
			part.add(centre, 1)
			whole.absorb(&clone)
		}
		var bins []bin
		for _, key := range slices.Sorted(maps.Keys(want)) {
			bins = append(bins, bin{key, want[key]})
		}
		for _, got := range []table{whole, tableOf(bins)} {
			if !slices.Equal(got.sorted(), bins) {
				t.Fatalf("trial %d: the bins are not those that were added", trial)
			}
			if got.heapBytes() > 128*len(bins) {
				t.Fatalf("trial %d: %d bins take %d bytes", trial, len(bins), got.heapBytes())
			}
		}
	}
}
