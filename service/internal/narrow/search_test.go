package narrow_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/service/internal/narrow"
	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// A peer is its sorted runs.
type peer = [][]float64

func newSearch(peers []peer, qs []float64) *narrow.Search {
	count, least, greatest := 0, math.Inf(1), math.Inf(-1)
	for _, run := range slices.Concat(peers...) {
		if len(run) > 0 {
			count, least, greatest = count+len(run), min(least, run[0]), max(greatest, run[len(run)-1])
		}
	}
	return narrow.NewSearch(uint64(count), least, greatest, qs)
}

func surveyAll(search *narrow.Search, peers []peer) [][]narrow.Report {
	open := search.Open()
	reports := make([][]narrow.Report, len(open))
	for i, interval := range open {
		for _, runs := range peers {
			reports[i] = append(reports[i], narrow.Survey(runs, interval))
		}
	}
	return reports
}

type outcome struct {
	estimates []quantile.Estimate
	rounds    int
	peerBytes int // the most that any peer sent
}

func finish(t testing.TB, search *narrow.Search, peers []peer) (o outcome) {
	t.Helper()
	const countBytes = 64 // more than a report's counts and framing take on the wire
	sent := make([]int, len(peers))
	for ; len(search.Open()) > 0; o.rounds++ {
		if o.rounds == 10 {
			t.Fatalf("the search stalls on %v", search.Open())
		}
		reports := surveyAll(search, peers)
		for _, each := range reports {
			for i, r := range each {
				sent[i] += countBytes + 8*len(r.Samples)
			}
			if o.rounds%2 == 1 {
				slices.Reverse(each)
			}
		}
		if err := search.Advance(reports); err != nil {
			t.Fatal(err)
		}
	}
	o.estimates, o.peerBytes = search.Estimates(), slices.Max(sent)
	return o
}

type draw func(random *rand.Rand, peer int) float64

var shapes = map[string]draw{
	"uniform":    func(r *rand.Rand, _ int) float64 { return r.Float64() },
	"all equal":  func(*rand.Rand, int) float64 { return 7 },
	"two values": func(r *rand.Rand, _ int) float64 { return float64(r.IntN(2)) },
	"few values": func(r *rand.Rand, _ int) float64 { return float64(r.IntN(9) - 4) },
	"repeats":    func(r *rand.Rand, _ int) float64 { return float64(r.IntN(900)) },
	"disjoint":   func(r *rand.Rand, peer int) float64 { return float64(peer) + r.Float64()/2 },
	"negatives":  func(r *rand.Rand, _ int) float64 { return -r.ExpFloat64() - 1 },
	"adjacent":   func(r *rand.Rand, _ int) float64 { return math.Float64frombits(r.Uint64N(5000)) },
	"extreme": func(r *rand.Rand, _ int) float64 {
		return math.Copysign(math.Pow(10, 100-float64(r.IntN(400))-r.Float64()), r.NormFloat64())
	},
	"a spike in the middle": func(r *rand.Rand, _ int) float64 {
		return []float64{0, r.NormFloat64()}[r.IntN(2)]
	},
}

// Each layout gives the number of a peer's values.
var layouts = map[string]func(random *rand.Rand, peer int) int{
	"tiny":       func(r *rand.Rand, _ int) int { return r.IntN(4) },
	"borderline": func(r *rand.Rand, _ int) int { return 1022 + r.IntN(8) },
	"some empty": func(r *rand.Rand, _ int) int { return r.IntN(2) * r.IntN(4000) },
	"one huge":   func(r *rand.Rand, peer int) int { return []int{20_000, 0}[min(peer, 1)] + r.IntN(20) },
}

func newPeer(random *rand.Rand, shape draw, number, count int) (runs peer) {
	for count > 0 {
		run := make([]float64, min(1+random.IntN(2*count), count))
		for i := range run {
			run[i] = shape(random, number)
		}
		slices.Sort(run)
		runs, count = append(runs, run), count-len(run)
	}
	return runs
}

// checkAnswers holds the estimates to a plain sort, and their bits to those of one exact sketch.
func checkAnswers(t *testing.T, got []quantile.Estimate, peers []peer, qs []float64) {
	t.Helper()
	all := slices.Concat(slices.Concat(peers...)...)
	var union exact.Sketch
	for _, v := range all {
		if err := union.Add(v, 0); err != nil {
			t.Fatal(err)
		}
	}
	want, err := union.Quantiles(qs)
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d estimates, want %d (error %v)", len(got), len(want), err)
	}
	slices.Sort(all)
	for i, e := range got {
		rank := qs[i] * float64(len(all)-1)
		if low, high := all[int(rank)], all[int(math.Ceil(rank))]; e.Low != low || e.High != high {
			t.Fatalf("got %+v, want neighbours %v and %v", e, low, high)
		}
		if e != want[i] || math.Float64bits(e.Value) != math.Float64bits(want[i].Value) {
			t.Fatalf("got %+v, want %+v", e, want[i])
		}
	}
}

func TestMatchesAPlainSort(t *testing.T) {
	for shapeName, shape := range shapes {
		for layoutName, layout := range layouts {
			t.Run(shapeName+"/"+layoutName, func(t *testing.T) {
				t.Parallel()
				for count := 1; count <= 16; count++ {
					random := rand.New(rand.NewPCG(uint64(count), uint64(len(shapeName))))
					peers := make([]peer, count)
					for i := range peers {
						peers[i] = newPeer(random, shape, i, layout(random, i))
					}
					qs := []float64{0.5, 1, 0, 0.99, 0.5, 1e-9, 1 - 1e-9, random.Float64(), random.Float64()}
					got := finish(t, newSearch(peers, qs), peers)
					checkAnswers(t, got.estimates, peers, qs)
					if got.rounds > 2 {
						t.Errorf("%d peers took %d rounds, want at most 2", count, got.rounds)
					}
				}
			})
		}
	}
}

func TestEveryRankAtOnce(t *testing.T) {
	for name, shape := range shapes {
		for _, count := range []int{3000, 3001} {
			t.Run(fmt.Sprint(name, "/", count), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, 2))
				peers := []peer{newPeer(random, shape, 0, 5000), nil, newPeer(random, shape, 2, count)}
				qs := make([]float64, 10_001)
				for i := range qs {
					qs[i] = float64(i) / 10_000
				}
				checkAnswers(t, finish(t, newSearch(peers, qs), peers).estimates, peers, qs)
			})
		}
	}
}

func TestKnownMedians(t *testing.T) {
	for _, c := range []struct {
		peers []peer
		want  quantile.Estimate
	}{
		{[]peer{{{5, 5, 5}}, {{5, 5}}, {{9}}}, quantile.Estimate{Quantile: 0.5, Value: 5, Low: 5, High: 5}},
		{[]peer{{{1}}, {{}}, {{2}}}, quantile.Estimate{Quantile: 0.5, Value: 1.5, Low: 1, High: 2}},
		{[]peer{{{1}}, {{1}}, {{1}}}, quantile.Estimate{Quantile: 0.5, Value: 1, Low: 1, High: 1}},
	} {
		got := finish(t, newSearch(c.peers, []float64{0.5}), c.peers)
		if !slices.Equal(got.estimates, []quantile.Estimate{c.want}) || got.rounds > 1 {
			t.Errorf("%v: got %+v, want %+v in at most one round", c.peers, got, c.want)
		}
	}
}
