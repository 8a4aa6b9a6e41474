package narrow_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/service/internal/narrow"
)

func TestRefusesReportsThatDoNotAddUp(t *testing.T) {
	type reports = []narrow.Report
	first := func(change func(*narrow.Report)) func(reports) reports {
		return func(all reports) reports {
			change(&all[0])
			return all
		}
	}
	shift := func(by uint64) func(reports) reports {
		return first(func(r *narrow.Report) { r.BelowLow, r.BelowHigh = r.BelowLow+by, r.BelowHigh+by })
	}
	random := rand.New(rand.NewPCG(5, 6))
	var peers []peer
	for i, count := range []int{9000, 3000, 5001} {
		peers = append(peers, newPeer(random, shapes["uniform"], i, count))
	}
	for _, c := range []struct {
		name   string
		round  int
		damage func(reports) reports
		want   string
	}{
		{"no reports", 0, func(reports) reports { return nil }, "count 0 values up to the interval's end, not 17001"},
		{"a peer is missing", 0, func(all reports) reports { return all[1:] }, "count 8001 values up to"},
		{"a peer goes missing", 1, func(all reports) reports { return all[1:] }, "2 peers reported, but 3 did before"},
		{"a peer reports twice", 0, func(all reports) reports { return append(all, all[0]) }, "more values than there are"},
		{"a peer stands in for another", 1, func(all reports) reports { return append(all[:2], all[1]) }, "below the interval"},
		{"a peer has lost its values", 1, first(func(r *narrow.Report) { *r = narrow.Report{} }), "below the interval"},
		{"a peer has gained values", 1, shift(100), "below the interval"},
		{"a count would overflow", 0, first(func(r *narrow.Report) { r.AtHigh = math.MaxUint64 }), "more values than there are"},
		{"the ends cross", 1, first(func(r *narrow.Report) { r.BelowLow = r.BelowHigh + 1 }), "contradict"},
		{"too many at the lower end", 1, first(func(r *narrow.Report) { r.AtLow = math.MaxUint64 }), "contradict"},
		{"a sample is missing", 1, first(func(r *narrow.Report) { r.Samples = r.Samples[1:] }), "samples of"},
		{"samples fall", 0, first(func(r *narrow.Report) { slices.Reverse(r.Samples) }), "out of order"},
		{"a sample is outside", 1, first(func(r *narrow.Report) { r.Samples[0] = -1 }), "not inside"},
		{"the first sample is NaN", 0, first(func(r *narrow.Report) { r.Samples[0] = math.NaN() }), "not inside"},
		{"a later sample is NaN", 0, first(func(r *narrow.Report) { r.Samples[9] = math.NaN() }), "out of order"},
		{"too much slack", 0, first(func(r *narrow.Report) { r.Slack = 9 }), "slack of 9"},
	} {
		t.Run(c.name, func(t *testing.T) {
			qs := []float64{0.5}
			search := newSearch(peers, qs)
			for range c.round {
				if err := search.Advance(surveyAll(search, peers)); err != nil {
					t.Fatal(err)
				}
			}
			err := search.Advance([]reports{c.damage(surveyAll(search, peers)[0])})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got error %v, want one with %q", err, c.want)
			}
			if got := search.Estimates(); got != nil {
				t.Fatalf("an unfinished search answers %v", got)
			}
			checkAnswers(t, finish(t, search, peers).estimates, peers, qs)
		})
	}
}

func TestRefusesFiguresThatThePeersDoNotBearOut(t *testing.T) {
	peers := []peer{{{1, 2, 3}}, {{4, 5}}}
	for name, search := range map[string]*narrow.Search{
		"count too low":    narrow.NewSearch(4, 1, 5, []float64{0.5}),
		"count too high":   narrow.NewSearch(6, 1, 5, []float64{0.5}),
		"minimum too low":  narrow.NewSearch(5, 0, 5, []float64{0.5}),
		"minimum too high": narrow.NewSearch(5, 2, 5, []float64{0.5}),
		"maximum too low":  narrow.NewSearch(5, 1, 4, []float64{0.5}),
		"maximum too high": narrow.NewSearch(5, 1, 6, []float64{0.5}),
	} {
		if search.Advance(nil) == nil {
			t.Errorf("%s: advanced with no reports", name)
		}
		if search.Advance(surveyAll(search, peers)) == nil {
			t.Errorf("%s: got %v, want an error", name, search.Estimates())
		}
	}
}
