package workload

import (
	"math"
	"slices"
	"testing"
)

const draws = 200_000

func tally(stream Stream, keys int) []float64 {
	counts := make([]float64, keys)
	for range draws {
		counts[stream()]++
	}
	return counts
}

func checkShares(t *testing.T, counts []float64, exponent float64) {
	t.Helper()
	var sum float64
	for key := range counts {
		sum += math.Pow(float64(key+1), -exponent)
	}
	for key, got := range counts {
		if want := draws * math.Pow(float64(key+1), -exponent) / sum; math.Abs(got-want) > 4.5*math.Sqrt(want)+1 {
			t.Errorf("exponent %v: key %d came %v times, want about %.0f", exponent, key, got, want)
		}
	}
}

func TestKeysComeInTheirShares(t *testing.T) {
	checkShares(t, tally(Uniform(1, 30), 30), 0)
	for _, exponent := range []float64{0, 0.5, 0.8, 1, 1 + 1e-12, 1.1, 3, 2000} {
		checkShares(t, tally(Zipf(1, 30, exponent), 30), exponent)
		checkShares(t, tally(Zipf(1, 1, exponent), 1), exponent)
	}
}

func TestLeaderChangesEveryPeriod(t *testing.T) {
	stream := Drifting(1, 100, 1.1, draws)
	for _, want := range []int{0, 38, 76, 14} {
		counts := tally(stream, 100)
		if got := slices.Index(counts, slices.Max(counts)); got != want {
			t.Errorf("the leader is %d, want %d", got, want)
		}
	}
}

func TestItemsFollowTheSeed(t *testing.T) {
	items, same := Zipf(7, 1000, 0.8).Items(100), Zipf(7, 1000, 0.8)
	for _, item := range items {
		if want := Item(same()); item != want || len(item) != ItemBytes {
			t.Fatalf("got %q, want %q", item, want)
		}
	}
	if slices.Equal(items, Zipf(8, 1000, 0.8).Items(100)) {
		t.Error("two seeds gave one stream")
	}
}
