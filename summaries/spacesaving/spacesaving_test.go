package spacesaving

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/summaries/topn"
)

func TestBadOptionsAreNamed(t *testing.T) {
	for _, n := range []int{-1, 0, 100_001} {
		want := fmt.Sprintf("counters is %d; it must be from 1 to 100000", n)
		if _, err := New(Options{Counters: n}); err == nil || err.Error() != want {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestOnlyAFullInputChargesForItemsThatItLacks(t *testing.T) {
	var inputs []*Sketch
	for _, weights := range []map[string]uint64{{"a": 10, "b": 3}, {"c": 20}} {
		s, err := New(Options{Counters: 2})
		if err != nil {
			t.Fatal(err)
		}
		for item, weight := range weights {
			if err := s.Add(item, weight); err != nil {
				t.Fatal(err)
			}
		}
		inputs = append(inputs, s)
	}
	merged, err := Merge(inputs...)
	if err != nil {
		t.Fatal(err)
	}
	want := topn.List{UnlistedHigh: 10, Items: []topn.Item{
		{Item: "c", Estimate: 23, Low: 20, High: 23, Certain: true},
		{Item: "a", Estimate: 10, Low: 10, High: 10, Certain: true},
	}}
	if diff := cmp.Diff(want, merged.Top(2)); diff != "" {
		t.Error(diff)
	}
}
