package cms

import (
	"math"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/internal/workload"
)

func TestShape(t *testing.T) {
	for options, want := range map[Options][2]int{
		DefaultOptions():             {2719, 5},
		{1, minError, maxConfidence}: {271829, 14},
		{1, 0.999, 1e-300}:           {3, 1},
	} {
		if got := [2]int{options.width(), options.depth()}; got != want || options.Validate() != nil {
			t.Errorf("%+v: got %v (%v), want %v", options, got, options.Validate(), want)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]Options{
		"counters is 0; it must be from 1 to 100000":              {0, 0.1, 0.9},
		"error is 1e-17; it must be at least 0.00001 and below 1": {1, 1e-17, 0.9},
		"error is 1;":  {1, 1, 0.9},
		"error is NaN": {1, math.NaN(), 0.9},
		"confidence is 1; it must be above 0 and at most 0.999999": {1, 0.1, 1},
		"confidence is 0;":  {1, 0.1, 0},
		"confidence is NaN": {1, 0.1, math.NaN()},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	for want, other := range map[string]Options{
		"error is 0.001 in one sketch and 0.01 in another":    {100, 0.01, 0.99},
		"confidence is 0.99 in one sketch and 0.9 in another": {100, 0.001, 0.9},
	} {
		if _, err := Merge(newSketch(t, DefaultOptions()), newSketch(t, other)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func newSketch(t *testing.T, options Options) *Sketch {
	t.Helper()
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestErrorIsWithinTheOptions(t *testing.T) {
	options := DefaultOptions()
	s, truth := newSketch(t, options), map[string]uint64{}
	for _, item := range workload.Zipf(1, 50_000, 1.1).Items(200_000) {
		truth[item]++
		if err := s.Add(item, 1); err != nil {
			t.Fatal(err)
		}
	}
	beyond := 0.0
	for item, weight := range truth {
		if float64(s.Frequency(item).Estimate-weight) > options.Error*float64(s.Count()) {
			beyond++
		}
	}
	if beyond > (1-options.Confidence)*float64(len(truth)) {
		t.Errorf("%v of %d items are beyond the error", beyond, len(truth))
	}
}
