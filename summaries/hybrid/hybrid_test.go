package hybrid

import (
	"strings"
	"testing"

	"github.com/summaryd/summaryd/summaries/topn"
)

func newSketch(t *testing.T, options Options) *Sketch {
	t.Helper()
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func add(t *testing.T, s *Sketch, item string, weight uint64) {
	if err := s.Add(item, weight); err != nil {
		t.Fatal(err)
	}
}

func wantItem(t *testing.T, s *Sketch, want topn.Item) {
	t.Helper()
	if got := s.Frequency(want.Item); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]Options{
		"counters is 100001; it must be from 1 to 100000":           {100_001, 1, 1},
		"depth is 0; it must be from 1 to 16":                       {1, 1, 0},
		"width is -1;":                                              {1, -1, 1},
		"width is 3000000; it must be from 1 to 2796202 at depth 3": {1, 3_000_000, 3},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
	for want, other := range map[string]Options{
		"width is 3900 in one sketch and 10 in another": {256, 10, 3},
		"depth is 3 in one sketch and 4 in another":     {256, 3900, 4},
	} {
		if _, err := Merge(newSketch(t, DefaultOptions()), newSketch(t, other)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestNewcomerEntersOnItsSixthArrival(t *testing.T) {
	s := newSketch(t, Options{Counters: 3, Width: 3900, Depth: 3})
	add(t, s, "a", 15)
	add(t, s, "b", 11)
	add(t, s, "c", 5)
	if !s.rest.Empty() {
		t.Error("the Count-Min sketch was touched while a counter was free")
	}
	for range 5 {
		add(t, s, "x", 1)
	}
	wantItem(t, s, topn.Item{Item: "c", Estimate: 5, Low: 5, High: 5, Certain: true})
	wantItem(t, s, topn.Item{Item: "x", Estimate: 5, High: 5})
	add(t, s, "x", 1)
	wantItem(t, s, topn.Item{Item: "c", Estimate: 5, High: 5})
	wantItem(t, s, topn.Item{Item: "x", Estimate: 6, Low: 1, High: 6})
	if got := s.Reliability(); got != 1 {
		t.Errorf("reliability is %v, want 1", got)
	}
}

// At width 1 every probe reads the one cell, so all of an estimate is noise.
func TestNoiseIsTakenOffEstimates(t *testing.T) {
	s := newSketch(t, Options{Counters: 1, Width: 1, Depth: 1})
	add(t, s, "a", 8)
	add(t, s, "b", 2)
	wantItem(t, s, topn.Item{Item: "b", High: 2})
	if got := s.Reliability(); got != 0.75 {
		t.Errorf("reliability is %v, want 0.75", got)
	}
	add(t, s, "c", 7)
	wantItem(t, s, topn.Item{Item: "c", Estimate: 7, Low: 7, High: 9})
	wantItem(t, s, topn.Item{Item: "a", High: 9})
	if got := s.Reliability(); got != 0 {
		t.Errorf("reliability is %v, want 0", got)
	}
}
