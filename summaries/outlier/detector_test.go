package outlier_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/summaries/outlier"
)

// series has one row at each time from 0 on.
func series(values ...float64) (cells []outlier.Cell) {
	for at, value := range values {
		cells = append(cells, outlier.Cell{At: int64(at), Rows: 1, Values: 1, Sum: value})
	}
	return cells
}

func episodes(t *testing.T, rule outlier.Rule, end int64, cells []outlier.Cell) []outlier.Episode {
	t.Helper()
	detector, err := outlier.New(rule, outlier.Span{To: end})
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(detector.Episodes(cells))
}

func wantWindows(t *testing.T, rule outlier.Rule, cells []outlier.Cell, want ...outlier.Window) {
	t.Helper()
	var got []outlier.Window
	for _, episode := range episodes(t, rule, int64(len(cells)), cells) {
		got = slices.AppendSeq(got, episode.Windows())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%+v on %v (-want +got):\n%s", rule, cells, diff)
	}
}

func TestATieIsNoOutlier(t *testing.T) {
	for _, c := range []struct{ low, ratio, high float64 }{
		{10, 3, 30}, {10, 1.2, 12}, {100, 1.15, 115}, {0.3, 3, 0.9}, {0.7, 3, 2.1}, {1.1, 1.1, 1.21}, {1e-300, 1e100, 1e-200},
	} {
		rule := outlier.Rule{Window: 1, Slide: 1, Measure: outlier.Sum, Baseline: outlier.Previous, Direction: outlier.Both, Ratio: c.ratio}
		wantWindows(t, rule, series(c.low, c.high, c.low))
		above := c.high * (1 + 1e-14)
		wantWindows(t, rule, series(c.low, above, c.low),
			outlier.Window{Start: 1, End: 2, Value: above, Baseline: c.low, Ratio: above / c.low},
			outlier.Window{Start: 2, End: 3, Value: c.low, Baseline: above, Ratio: c.low / above})
	}
}

func TestAConstantNeverDiffersFromItself(t *testing.T) {
	cells := series(slices.Repeat([]float64{0.1}, 5000)...)
	for baseline, lookback := range map[outlier.Baseline]int64{outlier.Overall: 0, outlier.Previous: 0, outlier.Ago: 11, outlier.Trailing: 999} {
		for _, measure := range []outlier.Measure{outlier.Count, outlier.Sum, outlier.Mean} {
			wantWindows(t, outlier.Rule{
				Window: 7, Slide: 3, Measure: measure, Baseline: baseline, Lookback: lookback, Direction: outlier.Both, Ratio: 1,
			}, cells)
		}
	}
}

func TestAHugeValueLeavesNoTrace(t *testing.T) {
	rule := outlier.Rule{Window: 2, Slide: 1, Measure: outlier.Sum, Baseline: outlier.Ago, Lookback: 2, Ratio: 3}
	wantWindows(t, rule, series(1e100, 1e50, 0.25, 0.5, 0.25, 0.5, 2.5),
		outlier.Window{Start: 5, End: 7, Value: 3, Baseline: 0.75, Ratio: 4})
}

func TestARatioStaysFinite(t *testing.T) {
	rule := outlier.Rule{Window: 1, Slide: 1, Measure: outlier.Sum, Baseline: outlier.Previous, Ratio: 3}
	wantWindows(t, rule, series(1e-300, 1e100), outlier.Window{Start: 1, End: 2, Value: 1e100, Baseline: 1e-300, Ratio: math.MaxFloat64})
}

// A walk over every window would never end here.
func TestCostFollowsTheData(t *testing.T) {
	const far = 1 << 50
	cells := []outlier.Cell{{At: 0, Rows: 1}, {At: far - 1, Rows: 1}}
	for _, c := range []struct {
		rule outlier.Rule
		want [][3]int64
	}{
		{outlier.Rule{Window: 10, MinCount: 1}, [][3]int64{{0, 10, 1}, {far - 10, far, 1}}},
		{outlier.Rule{Window: 10, Direction: outlier.Down}, [][3]int64{{1, far - 1, far - 11}}},
		{outlier.Rule{Window: far / 2, Baseline: outlier.Trailing, Lookback: far, Direction: outlier.Down}, nil},
		{outlier.Rule{Window: 10, Baseline: outlier.Trailing, Lookback: far, Direction: outlier.Both}, [][3]int64{{10, far, far - 19}}},
	} {
		c.rule.Slide, c.rule.Ratio = 1, 2
		var got [][3]int64
		for _, e := range episodes(t, c.rule, far, cells) {
			got = append(got, [3]int64{e.Start, e.End, e.Count})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v gives the starts, ends and counts %v, want %v", c.rule, got, c.want)
		}
	}
}

func TestCellsOutsideTheRangeAreLeftOut(t *testing.T) {
	cells := []outlier.Cell{{At: 4, Rows: 1000}, {At: 3, Rows: 8}, {At: -1, Rows: 1000}}
	got := episodes(t, outlier.Rule{Window: 1, Slide: 1, Ratio: 3}, 4, cells)
	if want := (outlier.Window{Start: 3, End: 4, Value: 8, Baseline: 2, Ratio: 4}); len(got) != 1 || got[0].Peak != want || cells[0].At != 4 {
		t.Errorf("got %+v from %v, want %+v and the cells as they were", got, cells, want)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for want, change := range map[string]func(*outlier.Rule, *outlier.Span){
		"from 1 to 2^60":   func(r *outlier.Rule, _ *outlier.Span) { r.Slide = 0 },
		"unknown":          func(r *outlier.Rule, _ *outlier.Span) { r.Measure = 9 },
		"need a lookback":  func(r *outlier.Rule, _ *outlier.Span) { r.Baseline = outlier.Ago },
		"take a lookback":  func(r *outlier.Rule, _ *outlier.Span) { r.Lookback = 4 },
		"shorter":          func(r *outlier.Rule, _ *outlier.Span) { r.Baseline, r.Lookback = outlier.Trailing, 1 },
		"ratio is NaN":     func(r *outlier.Rule, _ *outlier.Span) { r.Ratio = math.NaN() },
		"ratio is 0.5":     func(r *outlier.Rule, _ *outlier.Span) { r.Ratio, r.Direction = 0.5, outlier.Both },
		"floor is -1":      func(r *outlier.Rule, _ *outlier.Span) { r.Floor = -1 },
		"must run forward": func(_ *outlier.Rule, s *outlier.Span) { s.From = 1 },
		"within 2^60":      func(_ *outlier.Rule, s *outlier.Span) { s.To = math.MaxInt64 },
	} {
		rule, whole := outlier.Rule{Window: 2, Slide: 1, Ratio: 3}, outlier.Span{}
		change(&rule, &whole)
		if _, err := outlier.New(rule, whole); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v on %v gives %v, want %q", rule, whole, err, want)
		}
	}
}
