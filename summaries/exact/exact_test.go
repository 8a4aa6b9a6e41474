package exact_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/quantile"
	"github.com/summaryd/summaryd/summaries/stats"
)

var shapes = map[string]func(random *rand.Rand, i int) float64{
	"latencies": func(r *rand.Rand, _ int) float64 { return math.Exp(r.NormFloat64()) },
	"signed":    func(r *rand.Rand, _ int) float64 { return r.NormFloat64() },
	"rising":    func(_ *rand.Rand, i int) float64 { return float64(i) },
	"falling":   func(_ *rand.Rand, i int) float64 { return float64(-i) },
	"constant":  func(*rand.Rand, int) float64 { return 0.1 },
	"integers":  func(r *rand.Rand, _ int) float64 { return float64(r.IntN(50) - 25) },
	"subnormal": func(r *rand.Rand, _ int) float64 { return float64(r.IntN(600)-300) * math.SmallestNonzeroFloat64 },
	"nested":    func(r *rand.Rand, _ int) float64 { return 1 + math.Ldexp(r.Float64(), -r.IntN(52)) },
	"extreme": func(r *rand.Rand, _ int) float64 {
		return float64(r.IntN(3)-1) * 1e100 * math.Pow(10, -float64(r.IntN(300)))
	},
}

func generate(shape string, count int) []float64 {
	random, draw, values := rand.New(rand.NewPCG(uint64(count), 1)), shapes[shape], make([]float64, count)
	for i := range values {
		values[i] = draw(random, i)
	}
	return values
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func add(s *exact.Sketch, values ...float64) *exact.Sketch {
	for _, v := range values {
		if err := s.Add(v, int64(s.Count())); err != nil {
			panic(err)
		}
	}
	return s
}

func sketchOf(values ...float64) *exact.Sketch { return add(new(exact.Sketch), values...) }

func sketchesOf(values []float64, size int) (cells []*exact.Sketch) {
	for part := range slices.Chunk(values, size) {
		cells = append(cells, sketchOf(part...))
	}
	return cells
}

func evenQuantiles(steps int) []float64 {
	qs := make([]float64, steps+1)
	for i := range qs {
		qs[i] = float64(i) / float64(steps)
	}
	return qs
}

// check holds all that a sketch answers to a plain sort.
func check(t *testing.T, s *exact.Sketch, values []float64) {
	t.Helper()
	sorted := slices.Sorted(slices.Values(values))
	if s.Count() != uint64(len(values)) || !slices.Equal(slices.Collect(s.Values()), sorted) {
		t.Errorf("a sketch of %d values counts %d, or holds others", len(values), s.Count())
	}
	for _, run := range s.Runs() {
		if len(run) == 0 || !slices.IsSorted(run) {
			t.Errorf("a run of %d values is empty or out of order", len(run))
		}
	}
	for _, qs := range [][]float64{{0.5}, {0.99, 0, 1, 0.25, 0.99}, evenQuantiles(1000)} {
		for i, e := range must(s.Quantiles(qs)) {
			rank := qs[i] * float64(len(sorted)-1)
			whole, part := math.Modf(rank)
			low, high := sorted[int(whole)], sorted[int(math.Ceil(rank))]
			miss := math.Abs(e.Value - (low*(1-part) + high*part))
			if e.Quantile != qs[i] || e.Low != low || e.High != high || e.Value < low || e.Value > high || miss > 1e-15*max(-low, high)+1e-320 {
				t.Errorf("of %d values got %+v, want %v of the way from %v to %v", len(values), e, part, low, high)
				return
			}
		}
	}
}

func TestMatchesAPlainSort(t *testing.T) {
	for shape := range shapes {
		t.Run(shape, func(t *testing.T) {
			for _, count := range []int{1, 2, 3, 24, 25, 1023, 1024, 1025, 2048, 7777, 27_000} {
				values := generate(shape, count)
				s := sketchOf(values...)
				check(t, s, values)
				check(t, must(exact.FromValues(s.Stats(), slices.Clone(values))), values)
				for _, size := range []int{3, 1500} {
					check(t, must(exact.Merge(sketchesOf(values, size)...)), values)
				}
			}
		})
	}
}

func TestRunsStayFewAndBounded(t *testing.T) {
	values := generate("signed", 2<<20+12_345)
	added, sorted := sketchOf(values...), slices.Sorted(slices.Values(values))
	for name, s := range map[string]*exact.Sketch{
		"added":  added,
		"given":  must(exact.FromValues(added.Stats(), slices.Clone(values))),
		"merged": must(exact.Merge(sketchesOf(values, 1500)...)),
	} {
		runs := s.Runs()
		if len(runs) > 4 || slices.ContainsFunc(runs, func(run []float64) bool { return len(run) > 1<<20 }) {
			t.Errorf("%s: got %d runs, want at most 4 of up to 2^20 values", name, len(runs))
		}
		if !slices.Equal(slices.Collect(s.Values()), sorted) {
			t.Errorf("%s: the values differ from a plain sort", name)
		}
		if got := must(s.Quantiles([]float64{0.5}))[0]; got.Value != sorted[len(sorted)/2] {
			t.Errorf("%s: got %+v, want %v", name, got, sorted[len(sorted)/2])
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   quantile.Estimate
	}{
		{[]float64{1, 1, 1}, quantile.Estimate{Quantile: 0.5, Value: 1, Low: 1, High: 1}},
		{[]float64{2, 1}, quantile.Estimate{Quantile: 0.5, Value: 1.5, Low: 1, High: 2}},
		{[]float64{0, 8, 4}, quantile.Estimate{Quantile: 0.875, Value: 7, Low: 4, High: 8}},
		{[]float64{1e100, -1e100}, quantile.Estimate{Quantile: 0.5, Value: 0, Low: -1e100, High: 1e100}},
	} {
		if got := must(sketchOf(c.values...).Quantiles([]float64{c.want.Quantile}))[0]; got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.values, got, c.want)
		}
	}
}

func TestAnswersNeverFall(t *testing.T) {
	for shape := range shapes {
		for _, count := range []int{5, 10_000} {
			answers := must(sketchOf(generate(shape, count)...).Quantiles(evenQuantiles(1000)))
			for i, e := range answers[1:] {
				if e.Value < answers[i].Value {
					t.Fatalf("%s: %+v is below %+v", shape, e, answers[i])
				}
			}
		}
	}
}

func TestEmpty(t *testing.T) {
	for _, s := range []*exact.Sketch{{}, must(exact.Merge()), must(exact.FromValues(stats.Sketch{}, nil))} {
		check(t, s, nil)
		if got := must(s.Quantiles([]float64{0.5})); got != nil {
			t.Errorf("got %v, want nil", got)
		}
	}
}

func TestNegativeZeroIsZero(t *testing.T) {
	minus, zero := math.Copysign(0, -1), sketchOf(0)
	for _, s := range []*exact.Sketch{sketchOf(minus), must(exact.FromValues(zero.Stats(), []float64{minus}))} {
		e := must(s.Quantiles([]float64{minus}))[0]
		if math.Signbit(e.Quantile) || math.Signbit(e.Value) || !bytes.Equal(must(s.MarshalBinary()), must(zero.MarshalBinary())) {
			t.Errorf("-0 shows in %+v or in the bytes", e)
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestRefusals(t *testing.T) {
	s := sketchOf(1, 2, 3)
	for _, v := range []float64{math.NaN(), math.Inf(1), -1.1e100} {
		wantError(t, s.Add(v, 0), "out of range")
		_, err := s.Quantiles([]float64{0.5, v})
		wantError(t, err, "from 0 to 1")
		_, err = exact.FromValues(s.Stats(), []float64{1, v, 3})
		wantError(t, err, "at index 1")
	}
	check(t, s, []float64{1, 2, 3})

	for text, values := range map[string][]float64{
		"there are 0 values": nil, "there are 2 values": {1, 3}, "from 2 to 3": {3, 2, 2}, "from 1 to 4": {4, 2, 1},
	} {
		_, err := exact.FromValues(s.Stats(), values)
		wantError(t, err, text)
	}
	figures := s.Stats()
	if err := figures.AddRows(1); err != nil {
		t.Fatal(err)
	}
	_, err := exact.FromValues(figures, []float64{1, 2, 2, 3})
	wantError(t, err, "3 values in 4 rows")
}

func TestCopiesAreIndependent(t *testing.T) {
	for _, count := range []int{3, 1024, 11_500} {
		values, more, others := generate("signed", count), generate("latencies", 6000), generate("falling", 7000)
		original := sketchOf(values...)
		kept, clone, merged, runs := original.Clone(), original.Clone(), must(exact.Merge(original)), original.Runs()

		var all sync.WaitGroup
		all.Go(func() { check(t, add(original, more...), slices.Concat(values, more)) })
		all.Go(func() { check(t, add(clone, others...), slices.Concat(values, others)) })
		all.Go(func() { check(t, add(merged, values...), slices.Concat(values, values)) })
		for range 2 {
			all.Go(func() { check(t, kept, values) })
		}
		all.Wait()
		if got := slices.Sorted(slices.Values(slices.Concat(runs...))); !slices.Equal(got, slices.Collect(kept.Values())) {
			t.Errorf("%d values: runs changed after they were handed out", count)
		}
	}
}

func TestLongRunsAreShared(t *testing.T) {
	s := sketchOf(generate("signed", 1<<14+5)...)
	for _, other := range []*exact.Sketch{s.Clone(), must(exact.Merge(s, sketchOf(1)))} {
		if &other.Runs()[0][0] != &s.Runs()[0][0] {
			t.Error("a long run was copied")
		}
	}
}

func TestMergeKeepsTheStats(t *testing.T) {
	a, b := sketchOf(5, 1), sketchOf(3, 9)
	first, second := a.Stats(), b.Stats()
	if got, want := must(exact.Merge(a, b)).Stats(), must(stats.Merge(&first, &second)); got != *want {
		t.Errorf("got %+v, want %+v", got, *want)
	}
}

func TestValuesCanStopEarly(t *testing.T) {
	for v := range sketchOf(3, 1, 2).Values() {
		if v != 1 {
			t.Errorf("got %v first, want 1", v)
		}
		break
	}
}

func heapBytes() int {
	// The second collection empties pools.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int(memory.HeapAlloc)
}

func TestMemory(t *testing.T) {
	for _, count := range []int{3, 100, 700, 1025, 3000, 300_000} {
		values, cells := generate("signed", count), make([]*exact.Sketch, min(600_000/count, 20_000))
		before := heapBytes()
		for i := range cells {
			cells[i] = sketchOf(values...)
		}
		held, claimed := (heapBytes()-before)/len(cells), cells[0].MemoryBytes()
		runtime.KeepAlive(values)
		if held > 150+12*count || math.Abs(float64(claimed-held)) > 0.15*float64(held) {
			t.Errorf("%d values hold %d bytes and claim %d, want at most 12 each", count, held, claimed)
		}
	}
	roomy := must(exact.FromValues(sketchOf(1).Stats(), append(make([]float64, 0, 5000), 1)))
	if got := roomy.MemoryBytes(); got > 200 {
		t.Errorf("one value from a roomy slice holds %d bytes", got)
	}
}
