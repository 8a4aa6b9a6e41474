package exact_test

import (
	"fmt"
	"testing"

	"github.com/summaryd/summaryd/summaries/exact"
)

const benchmarkCount = 6_000_000

func reportRate(b *testing.B) {
	b.ReportMetric(float64(b.N)*benchmarkCount/b.Elapsed().Seconds()/1e6, "Mvalues/s")
}

func BenchmarkAdd(b *testing.B) {
	for _, shape := range []string{"latencies", "signed", "integers", "rising", "nested"} {
		b.Run(shape, func(b *testing.B) {
			values := generate(shape, benchmarkCount)
			for b.Loop() {
				sketchOf(values...)
			}
			reportRate(b)
		})
	}
}

// BenchmarkLongestAdd times the Add that merges runs up to the longest.
func BenchmarkLongestAdd(b *testing.B) {
	s := sketchOf(generate("latencies", 1<<20-1)...)
	for b.Loop() {
		add(s.Clone(), 1)
	}
}

func BenchmarkMergeAndAsk(b *testing.B) {
	for _, c := range []struct{ cells, size int }{{1, 6_000_000}, {100, 60_000}, {10_000, 600}, {10_000, 3}} {
		b.Run(fmt.Sprintf("%d cells of %d", c.cells, c.size), func(b *testing.B) {
			cells := sketchesOf(generate("latencies", c.cells*c.size), c.size)
			for b.Loop() {
				must(must(exact.Merge(cells...)).Quantiles([]float64{0.5, 0.9, 0.99}))
			}
		})
	}
}

func BenchmarkMarshalBinary(b *testing.B) {
	s := sketchOf(generate("latencies", benchmarkCount)...)
	for b.Loop() {
		must(s.MarshalBinary())
	}
	reportRate(b)
}

func BenchmarkUnmarshalBinary(b *testing.B) {
	data := must(sketchOf(generate("latencies", benchmarkCount)...).MarshalBinary())
	for b.Loop() {
		must(decode(data))
	}
	reportRate(b)
}
