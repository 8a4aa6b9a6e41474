package narrow_test

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/summaryd/summaryd/service/internal/narrow"
)

func checkReport(t *testing.T, got narrow.Report, sorted []float64, in narrow.Interval) {
	t.Helper()
	below := func(v float64) int { return sort.SearchFloat64s(sorted, v) }
	through := func(v float64) int { return sort.Search(len(sorted), func(i int) bool { return sorted[i] > v }) }
	counts := [...]int{int(got.BelowLow), int(got.AtLow), int(got.BelowHigh), int(got.AtHigh)}
	want := [...]int{below(in.Low), through(in.Low) - below(in.Low), below(in.High), through(in.High) - below(in.High)}
	if counts != want {
		t.Fatalf("%v: got counts %v, want %v", in, counts, want)
	}
	inside := sorted[through(in.Low):max(through(in.Low), below(in.High))]
	if len(inside) <= 1024 {
		if !slices.Equal(got.Samples, inside) || got.Slack != 0 {
			t.Fatalf("%v: got %d samples with slack %d, want all %d values", in, len(got.Samples), got.Slack, len(inside))
		}
		return
	}
	slack := int(got.Slack)
	if len(got.Samples) != 1024 || slack > len(inside)/1025/4+1 {
		t.Fatalf("%v: got %d samples of %d values with slack %d", in, len(got.Samples), len(inside), slack)
	}
	for i, v := range got.Samples {
		if place := (i+1)*(len(inside)+1)/1025 - 1; v < inside[place-slack] || v > inside[place+slack] {
			t.Fatalf("%v: sample %d is more than %d ranks from its place", in, i, slack)
		}
	}
}

func TestSurveyMatchesAPlainSort(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(3, 4))
			for _, runCount := range []int{1, 2, 3, 7, 300} {
				var runs peer
				for i := range runCount {
					runs = append(runs, newPeer(random, shape, i, 50_000/runCount)...)
				}
				before := slices.Concat(runs...)
				sorted := slices.Sorted(slices.Values(before))
				last := len(sorted) - 1
				intervals := []narrow.Interval{{Low: sorted[0], High: sorted[last]}, {Low: -2e100, High: 2e100}, {Low: 2e100, High: 3e100}}
				for _, width := range []int{0, 1, 1025, 1026, 1027, 2051, 4101, 30_000} {
					start := random.IntN(last - width)
					intervals = append(intervals, narrow.Interval{Low: sorted[start], High: sorted[start+width]})
				}
				for _, in := range intervals {
					report := narrow.Survey(runs, in)
					checkReport(t, report, sorted, in)
					clear(report.Samples)
				}
				if !slices.Equal(before, slices.Concat(runs...)) {
					t.Fatal("a survey changed the runs, or shares its samples with them")
				}
			}
		})
	}
}
