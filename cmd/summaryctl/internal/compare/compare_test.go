package compare

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/summaryd/summaryd/summaries/spacesaving"
)

func TestScoresOfAWorkedExample(t *testing.T) {
	// Two counters end as a: 6 to 6, and c: 2 to 6. The true leaders are a and b, and b, which has no
	// counter, is put at 0, from 0 to 6.
	stream := &Stream{Items: []string{"a", "b", "c"}, Weights: []uint64{6, 4, 2}}
	sketch, err := newDesign(spacesaving.Options{Counters: 2}, spacesaving.New, spacesaving.Merge, "").sketch(t.Context(), stream)
	if err != nil {
		t.Fatal(err)
	}
	want := Score{Recall: 0.5, Error: (0 + 4.0/4) / 2, Width: (0 + 6.0/4) / 2}
	if diff := cmp.Diff(want, newTruth(stream, 2).score(sketch), cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		t.Errorf("score (-want +got):\n%s", diff)
	}
	stream.Weights[2] = 4
	if got := newTruth(stream, 2).score(sketch).Recall; got != 1 {
		t.Errorf("with c tied for second place, recall is %v", got)
	}
}

func TestKindsFillButKeepToTheMemory(t *testing.T) {
	options := Options{Memory: 16 << 10, Top: 10, Shards: 4}
	for stream := range (Shape{Rows: 20_000, Keys: 5000, Skew: 1.2, Seed: 1}).Streams {
		least := options.Memory * 8 / 10
		if stream.Name == "drifting" {
			// Long items are most of a sketch, and their buffer grows in large steps.
			least = options.Memory / 2
			for i := range stream.Items {
				stream.Items[i] += strings.Repeat("/long", 20)
			}
		}
		results, err := Run(t.Context(), stream, options)
		if err != nil || len(results) != 6 {
			t.Fatalf("%d results: %v", len(results), err)
		}
		for _, r := range results {
			if r.Shards == 1 && (r.MemoryBytes > options.Memory || r.MemoryBytes < least) {
				t.Errorf("%s on %s takes %d bytes", r.Kind, r.Stream, r.MemoryBytes)
			}
			if r.Error > r.Width || r.Stream == "zipf" && r.Recall < 0.9 {
				t.Errorf("%s on %s, from %d shards: %+v", r.Kind, r.Stream, r.Shards, r.Score)
			}
		}
	}
}

func TestMoreShardsAndPlacesThanRows(t *testing.T) {
	results, err := Run(t.Context(), &Stream{Items: []string{"a", "b", "a"}, Weights: []uint64{1 << 40, 3, 1}}, Options{Memory: 64 << 10, Top: 100, Shards: 16})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Score != (Score{Recall: 1}) {
			t.Errorf("%s from %d shards: %+v", r.Kind, r.Shards, r.Score)
		}
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, &Stream{Items: []string{"a"}}, Options{Memory: 1 << 10, Top: 1, Shards: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPercent(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1: "100%", 0.99999: "99.9%", 0.5: "50%", 0.0123: "1.2%", 1.6e-7: "0.000016%", 58.98: "5898%"} {
		if got := Percent(share); got != want {
			t.Errorf("Percent(%v) = %s, want %s", share, got, want)
		}
	}
}
