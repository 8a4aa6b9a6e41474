package narrow_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/summaryd/summaryd/service/internal/narrow"
	"github.com/summaryd/summaryd/summaries/exact"
)

// overlapping cuts peers' runs of a million values from one sorted list, so that 10^8 values fit a test.
func overlapping(random *rand.Rand, list []float64, runCounts []int) (peers []peer) {
	const length = 1_000_000
	for _, count := range runCounts {
		var runs peer
		for range count {
			runs = append(runs, list[random.IntN(len(list)-length):][:length])
		}
		peers = append(peers, runs)
	}
	return peers
}

func TestHundredMillionValues(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	list := make([]float64, 1_500_000)
	for i := 1; i < len(list); i++ {
		list[i] = list[i-1] + random.ExpFloat64()
	}
	for name, runCounts := range map[string][]int{
		"even":     append(slices.Repeat([]int{6}, 12), 7, 7, 7, 7),
		"one huge": append(slices.Repeat([]int{1}, 15), 85),
		"one peer": {100},
	} {
		peers := overlapping(random, list, runCounts)
		at := func(rank int) float64 {
			return list[sort.Search(len(list), func(i int) bool {
				through := 0
				for _, run := range slices.Concat(peers...) {
					through += sort.Search(len(run), func(j int) bool { return run[j] > list[i] })
				}
				return through > rank
			})]
		}
		for _, q := range []float64{0.5, 0.001, 0.99, 0.999999} {
			got := finish(t, newSearch(peers, []float64{q}), peers)
			rank := q * (1e8 - 1)
			if e, low, high := got.estimates[0], at(int(rank)), at(int(math.Ceil(rank))); e.Low != low || e.High != high {
				t.Errorf("%s: got %+v, want neighbours %v and %v", name, e, low, high)
			}
			if got.rounds > 3 || got.peerBytes > 25<<10 {
				t.Errorf("%s: quantile %v took %d rounds and %d bytes a peer, want at most 3 and 25 KiB", name, q, got.rounds, got.peerBytes)
			}
		}
	}
}

func TestCloseQuantilesShareIntervals(t *testing.T) {
	peers := []peer{newPeer(rand.New(rand.NewPCG(9, 10)), shapes["few values"], 0, 9000)}
	search := newSearch(peers, []float64{0.49, 0.5, 0.5, 0.51})
	for _, want := range []narrow.Interval{{Low: -4, High: 4}, {Low: 0, High: 0}} {
		if got := search.Open(); !slices.Equal(got, []narrow.Interval{want}) {
			t.Fatalf("got %v open, want only %v", got, want)
		}
		if err := search.Advance(surveyAll(search, peers)); err != nil {
			t.Fatal(err)
		}
	}
	if got := search.Open(); len(got) > 0 {
		t.Errorf("got %v open, want none", got)
	}
}

func latencies(b *testing.B, seed uint64, count int) *exact.Sketch {
	random, sketch := rand.New(rand.NewPCG(seed, 0)), new(exact.Sketch)
	for range count {
		if err := sketch.Add(math.Exp(random.NormFloat64()), 0); err != nil {
			b.Fatal(err)
		}
	}
	return sketch
}

func BenchmarkSurvey(b *testing.B) {
	for _, cells := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprintf("6M values in %d cells", cells), func(b *testing.B) {
			sketches := make([]*exact.Sketch, cells)
			for i := range sketches {
				sketches[i] = latencies(b, uint64(i), 6_250_000/cells)
			}
			merged, err := exact.Merge(sketches...)
			if err != nil {
				b.Fatal(err)
			}
			runs := merged.Runs()
			for b.Loop() {
				narrow.Survey(runs, narrow.Interval{High: 1e9})
			}
			b.ReportMetric(float64(len(runs)), "runs")
		})
	}
}

// BenchmarkMedian times the work of the coordinator and all 16 peers, on one core, for 10^8 values.
func BenchmarkMedian(b *testing.B) {
	peers := make([]peer, 16)
	for i := range peers {
		peers[i] = latencies(b, uint64(i), 6_250_000).Runs()
	}
	var got outcome
	for b.Loop() {
		got = finish(b, newSearch(peers, []float64{0.5}), peers)
	}
	b.ReportMetric(float64(got.rounds), "rounds")
	b.ReportMetric(float64(got.peerBytes), "B/peer")
}
