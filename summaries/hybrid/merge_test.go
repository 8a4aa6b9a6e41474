package hybrid

import (
	"bytes"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/internal/workload"
	"github.com/summaryd/summaryd/summaries/topn"
)

func mergeToBytes(t *testing.T, inputs []*Sketch) []byte {
	t.Helper()
	merged, err := Merge(inputs...)
	if err != nil {
		t.Fatal(err)
	}
	data, err := merged.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The inputs track more items than a merge asks about. Width 3 makes the outsiders' bounds loose.
func TestMergeOfManyKeepsItsPromises(t *testing.T) {
	for _, width := range []int{3, 3900} {
		inputs, truth, stream := make([]*Sketch, 60), map[string]uint64{}, workload.Zipf(1, 100_000, 1.1)
		for i := range inputs {
			inputs[i] = newSketch(t, Options{Counters: 256, Width: width, Depth: 3})
			for _, item := range stream.Items(1000) {
				add(t, inputs[i], item, 1)
				truth[item]++
			}
		}
		if tracked := len(sumLeaders(inputs)); tracked < 2*minContenders {
			t.Fatalf("width %d: the inputs track only %d items", width, tracked)
		}
		data := mergeToBytes(t, inputs)
		if slices.Reverse(inputs); !bytes.Equal(data, mergeToBytes(t, inputs)) {
			t.Errorf("width %d: the order of the inputs changed the result", width)
		}
		var merged Sketch
		if err := merged.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		list := merged.Top(100)
		for item, weight := range truth {
			listed := slices.ContainsFunc(list.Items, func(i topn.Item) bool { return i.Item == item })
			if got := merged.Frequency(item); weight < got.Low || weight > got.High || !listed && weight > list.UnlistedHigh {
				t.Fatalf("width %d: %+v, unlisted at most %d, but the true weight is %d", width, got, list.UnlistedHigh, weight)
			}
		}
		for _, got := range list.Items {
			if want := sumOfFrequencies(inputs, got.Item); got.Low != want.Low || got.Estimate != want.Estimate || got.High != want.High {
				t.Errorf("width %d: %+v is listed, but the inputs add up to %+v", width, got, want)
			}
		}
	}
}

func sumOfFrequencies(inputs []*Sketch, item string) (sum topn.Item) {
	for _, input := range inputs {
		part := input.Frequency(item)
		sum.Low, sum.Estimate, sum.High = sum.Low+part.Low, sum.Estimate+part.Estimate, sum.High+part.High
	}
	return sum
}
