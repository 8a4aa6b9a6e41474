//go:build !race

package hybrid

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/internal/workload"
)

func TestAccuracyOfTheTop100(t *testing.T) {
	if testing.Short() {
		t.Skip("counts 20 million items")
	}
	const rows, keys, shards = 5_000_000, 1_000_000, 16
	steady := draw(workload.Zipf(1, keys, 0.8), rows)
	drifting := draw(workload.Drifting(1, keys, 0.8, rows/3+1), rows)
	whole := func(_, _ int) int { return 0 }
	for _, test := range []struct {
		name     string
		stream   []int
		shardOf  func(row, key int) int
		maxError float64
	}{
		{"one stream", steady, whole, 0.0005},
		{"slices", steady, func(row, _ int) int { return row * shards / rows }, 0.003},
		{"disjoint keys", steady, func(_, key int) int { return key % shards }, 0.01},
		{"drifting leaders", drifting, whole, 0.01},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			inputs, truth := make([]*Sketch, shards), make([]int, keys)
			for i := range inputs {
				inputs[i] = newSketch(t, DefaultOptions())
			}
			for row, key := range test.stream {
				truth[key]++
				add(t, inputs[test.shardOf(row, key)], workload.Item(key), 1)
			}
			merged, err := Merge(inputs...)
			if err != nil {
				t.Fatal(err)
			}
			found, meanError := score(merged, truth)
			t.Logf("found %d of 100, mean error %.4f%%, reliability %.2f", found, 100*meanError, merged.Reliability())
			if found < 98 || meanError > test.maxError {
				t.Errorf("want at least 98, and at most %v%%", 100*test.maxError)
			}
		})
	}
}

func draw(stream workload.Stream, n int) []int {
	keys := make([]int, n)
	for i := range keys {
		keys[i] = stream()
	}
	return keys
}

// score returns how many of the true top 100 are listed, and the mean relative error over all of
// them, listed or not.
func score(s *Sketch, truth []int) (found int, meanError float64) {
	var keys []int
	for key, weight := range truth {
		if weight > 100 {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b int) int { return cmp.Compare(truth[b], truth[a]) })
	listed := map[string]bool{}
	for _, item := range s.Top(100).Items {
		listed[item.Item] = true
	}
	for _, key := range keys[:100] {
		item := workload.Item(key)
		if listed[item] {
			found++
		}
		meanError += math.Abs(float64(s.Frequency(item).Estimate)/float64(truth[key])-1) / 100
	}
	return found, meanError
}
