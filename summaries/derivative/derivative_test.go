package derivative_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/summaryd/summaryd/summaries/derivative"
)

var none = math.NaN()

// daily places values at 0, 1, 2 and so on.
func daily(values ...float64) (samples []derivative.Sample) {
	for day, value := range values {
		samples = append(samples, derivative.Sample{At: float64(day), Value: value})
	}
	return samples
}

// columns is some points, with a letter or a dot for each mark.
type columns struct {
	Values, Derivatives []float64
	Marks               string
}

func wantColumns(t *testing.T, points []derivative.Point, err error, want columns) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var got columns
	var marks []string
	for _, p := range points {
		got.Values, got.Derivatives = append(got.Values, p.Value), append(got.Derivatives, p.Derivative)
		letter := map[bool]string{false: "."}
		mark := ""
		for i, set := range []bool{p.Filled, p.Estimated, p.Reset} {
			letter[true] = "fer"[i : i+1]
			mark += letter[set]
		}
		marks = append(marks, mark)
	}
	got.Marks = strings.Join(marks, " ")
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGapPolicies(t *testing.T) {
	samples := daily(none, 10, 20, none, 60, 70, none)
	for gaps, want := range map[derivative.Gaps]columns{
		derivative.Skip: {
			[]float64{none, 10, 20, none, 60, 70, none}, []float64{none, none, 10, none, none, 10, none}, "... ... ... ... ... ... ...",
		},
		derivative.Zero: {
			[]float64{0, 10, 20, 0, 60, 70, 0}, []float64{none, 10, 10, -20, 60, 10, -70}, "f.. .e. ... fe. .e. ... fe.",
		},
		derivative.Interpolate: {
			[]float64{none, 10, 20, 40, 60, 70, none}, []float64{none, none, 10, 20, 20, 10, none}, "... ... ... fe. .e. ... ...",
		},
		derivative.Previous: {
			[]float64{none, 10, 20, 20, 60, 70, 70}, []float64{none, none, 10, 0, 40, 10, 0}, "... ... ... fe. .e. ... fe.",
		},
	} {
		points, err := derivative.Of(samples, derivative.Options{Order: 1, Gaps: gaps})
		wantColumns(t, points, err, want)
	}
}

func TestOrders(t *testing.T) {
	cubes := []float64{0, 1, 8, 27, 64}
	for order, want := range map[int][]float64{
		0:           slices.Repeat([]float64{none}, 5),
		2:           {none, none, 6, 12, 18},
		4:           {none, none, none, none, 0},
		5:           slices.Repeat([]float64{none}, 5),
		math.MaxInt: slices.Repeat([]float64{none}, 5),
	} {
		points, err := derivative.Of(daily(cubes...), derivative.Options{Order: order})
		wantColumns(t, points, err, columns{cubes, want, "... ... ... ... ..."})
	}
}

func TestUnevenPositions(t *testing.T) {
	samples := []derivative.Sample{{At: 0}, {At: 1, Value: none}, {At: 4, Value: 8}, {At: 6, Value: 16}, {At: 7, Value: 20}}
	points, err := derivative.Of(samples, derivative.Options{Order: 2, Per: 2, Gaps: derivative.Interpolate})
	wantColumns(t, points, err, columns{[]float64{0, 2, 8, 16, 20}, []float64{none, none, 0, 4, 0}, "... f.. .e. .e. ..."})
}

func TestCounterStepsAcrossGapsAndResets(t *testing.T) {
	values := []float64{none, 100, 110, none, 5, 15, 15}
	points, err := derivative.OfCounter(daily(values...), 0)
	wantColumns(t, points, err, columns{values, []float64{none, none, 10, none, 5, 10, 0}, "... ... ... ... ..r ... ..."})
	points, err = derivative.OfCounter(daily(values...), 1)
	wantColumns(t, points, err, columns{values, []float64{none, none, 10, none, 2.5, 10, 0}, "... ... ... ... ..r ... ..."})
}

func TestNothingIsInfinite(t *testing.T) {
	const most = math.MaxFloat64
	points, err := derivative.Of(daily(-most, none, none, none, most), derivative.Options{Gaps: derivative.Interpolate})
	if err != nil || math.Abs(points[3].Value/most-0.5) > 1e-15 {
		t.Errorf("interpolating between the extremes gave %v, %v", points, err)
	}
	_, ofValues := derivative.Of(daily(-most, most), derivative.Options{Order: 1})
	_, ofRate := derivative.Of(daily(0, 1e200), derivative.Options{Order: 1, Per: 1e200})
	_, ofCounter := derivative.OfCounter(daily(0, 1e200), 1e200)
	for _, err := range []error{ofValues, ofRate, ofCounter} {
		if !errors.Is(err, derivative.ErrOverflow) {
			t.Errorf("got %v, want an overflow", err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for phrase, c := range map[string]struct {
		samples []derivative.Sample
		options derivative.Options
	}{
		"order is -1":          {options: derivative.Options{Order: -1}},
		"per is NaN":           {options: derivative.Options{Per: none}},
		"per is -1":            {options: derivative.Options{Per: -1}},
		"not a gap policy":     {options: derivative.Options{Gaps: 4}},
		"sample 1 is infinite": {samples: daily(1, math.Inf(1))},
		"sample 1 is at 3":     {samples: []derivative.Sample{{At: 3}, {At: 3}}},
		"sample 0 is at NaN":   {samples: []derivative.Sample{{At: none}}},
	} {
		if _, err := derivative.Of(c.samples, c.options); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error that says %q", err, phrase)
		}
	}
}
