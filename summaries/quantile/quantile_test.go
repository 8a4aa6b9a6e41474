package quantile

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func sketchOf(t testing.TB, accuracy float64, values ...float64) *Sketch {
	t.Helper()
	s, err := New(Options{Accuracy: accuracy})
	must(t, err)
	for _, v := range values {
		must(t, s.Add(v, 1, 0))
	}
	return s
}

func encoded(t testing.TB, s *Sketch) []byte {
	t.Helper()
	data, err := s.MarshalBinary()
	must(t, err)
	return data
}

func reloaded(t testing.TB, s *Sketch) *Sketch {
	t.Helper()
	loaded := new(Sketch)
	must(t, loaded.UnmarshalBinary(encoded(t, s)))
	return loaded
}

func everyPermille(t testing.TB, s *Sketch) []Estimate {
	t.Helper()
	qs := make([]float64, 1001)
	for i := range qs {
		qs[i] = float64(i) / 1000
	}
	estimates, err := s.Quantiles(qs)
	must(t, err)
	return estimates
}

// checkPromise holds the sketch to the package comment, with the sorted values as oracle.
func checkPromise(t *testing.T, s *Sketch, values []float64) {
	t.Helper()
	sorted := slices.Sorted(slices.Values(values))
	smallest, largest := sorted[0], sorted[len(sorted)-1]
	estimates := everyPermille(t, s)
	if len(estimates) != 1001 || estimates[0].Value != smallest || estimates[1000].Value != largest {
		t.Fatalf("the answers do not run from %v to %v", smallest, largest)
	}
	previous := smallest
	for _, e := range estimates {
		rank := float64(e.Quantile * float64(len(sorted)-1))
		below, above, share := sorted[int(rank)], sorted[int(math.Ceil(rank))], rank-math.Floor(rank)
		allowed := s.Options().Accuracy*(math.Abs(below)*(1-share)+math.Abs(above)*share) + 2*math.SmallestNonzeroFloat64
		switch {
		case !slices.IsSorted([]float64{smallest, e.Low, below, above, e.High, largest}):
			t.Fatalf("%+v does not enclose %v and %v within the data", e, below, above)
		case !slices.IsSorted([]float64{max(previous, e.Low), e.Value, e.High}):
			t.Fatalf("%+v falls from %v or leaves its bounds", e, previous)
		case math.Abs(e.Value-(below+(above-below)*share)) > allowed:
			t.Fatalf("%+v is too far from %v of the way from %v to %v", e, share, below, above)
		}
		previous = e.Value
	}
}

var accuracies = []float64{minAccuracy, 0.001, 0.01, maxAccuracy}

func TestKeepsItsPromise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sign := func() float64 { return float64(2*random.IntN(2) - 1) }
	for name, draw := range map[string]func() float64{
		"latencies":  func() float64 { return math.Exp(2 * random.NormFloat64()) },
		"both signs": random.NormFloat64,
		"few values": func() float64 { return float64(random.IntN(5) - 2) },
		"every size": func() float64 { return sign() * math.Float64frombits(random.Uint64N(math.Float64bits(1e100))) },
		"denormal":   func() float64 { return sign() * math.Float64frombits(random.Uint64N(2<<random.IntN(54))) },
	} {
		for _, accuracy := range accuracies {
			t.Run(fmt.Sprint(name, " at ", accuracy), func(t *testing.T) {
				for _, rows := range []int{1, 2, 3, 10, 101, 2000} {
					checkStream(t, accuracy, rows, draw)
				}
			})
		}
	}
}

// checkStream feeds weighted rows to one sketch, to one that is reloaded halfway, and to shards.
func checkStream(t *testing.T, accuracy float64, rows int, draw func() float64) {
	t.Helper()
	whole, resumed := sketchOf(t, accuracy), sketchOf(t, accuracy)
	shards := []*Sketch{sketchOf(t, accuracy), sketchOf(t, accuracy), sketchOf(t, accuracy)}
	var values []float64
	for i := range rows {
		v, weight := draw(), (i+1)%4
		values = append(values, slices.Repeat([]float64{v}, weight)...)
		for _, s := range []*Sketch{whole, resumed, shards[i%len(shards)]} {
			must(t, s.Add(v, uint64(weight), int64(i)))
		}
		if i == rows/2 {
			resumed = reloaded(t, resumed)
		}
	}
	checkPromise(t, whole, values)
	if !bytes.Equal(encoded(t, whole), encoded(t, resumed)) {
		t.Fatal("reloading changed the bytes")
	}
	merged, err := Merge(shards...)
	must(t, err)
	if !slices.Equal(everyPermille(t, reloaded(t, merged)), everyPermille(t, whole)) {
		t.Fatal("merged shards answer differently from one sketch")
	}
}

// checkAround tries the floats on both sides of an edge.
func checkAround(t *testing.T, s *Sketch, edge float64) {
	t.Helper()
	at, accuracy := math.Float64bits(edge), s.Options().Accuracy
	for _, distance := range []uint64{0, 1, 2, 30, 1000} {
		for _, bits := range []uint64{at + distance, max(at, distance) - distance} {
			v := math.Float64frombits(bits)
			span := s.scale.span(s.scale.key(v))
			if v < span.low || v > span.high || math.Abs(span.middle-v) > accuracy*v+math.SmallestNonzeroFloat64 {
				t.Fatalf("at accuracy %v, %v has the span %+v", accuracy, v, span)
			}
		}
	}
}

func TestValuesAtTheEdgesOfBins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, accuracy := range accuracies {
		s := sketchOf(t, accuracy)
		for range 5000 {
			index := int(s.scale.key(math.Pow(10, 422*random.Float64()-323))) - keyBias
			checkAround(t, s, s.scale.edge(index)/lift)
		}
	}
}

func TestEdgesThatFallOnPowersOfTwo(t *testing.T) {
	for binsPerOctave := 2.0; binsPerOctave <= 64; binsPerOctave++ {
		s := sketchOf(t, (math.Exp2(1/binsPerOctave)-1)/1.95)
		for exponent := -100; exponent <= 10; exponent++ {
			checkAround(t, s, math.Ldexp(1, exponent))
		}
	}
}

func TestPlainInputs(t *testing.T) {
	rising := make([]float64, 10000)
	for i := range rising {
		rising[i] = float64(i + 1)
	}
	for _, values := range [][]float64{rising, {1, 1, 1}, {-1, 0, 0, 0, 1}, {-1e100, 5e-324, 1e100}} {
		checkPromise(t, sketchOf(t, 0.01, values...), values)
	}
	if !bytes.Equal(encoded(t, sketchOf(t, 0.01, math.Copysign(0, -1))), encoded(t, sketchOf(t, 0.01, 0))) {
		t.Error("-0 and 0 give different bytes")
	}
}

func TestFewValuesCostLittleHoweverFarApart(t *testing.T) {
	s := sketchOf(t, minAccuracy, 1e-100, 1, 1e100)
	if memory, size := s.MemoryBytes(), len(encoded(t, s)); memory > 300 || size > 150 {
		t.Errorf("three values take %d bytes of memory and %d encoded", memory, size)
	}
}

func TestMergingEmpties(t *testing.T) {
	empty, err := Merge(sketchOf(t, 0.01), sketchOf(t, 0.01))
	must(t, err)
	if estimates := everyPermille(t, reloaded(t, empty)); estimates != nil || empty.Count() != 0 {
		t.Errorf("got count %d and %v, want nothing", empty.Count(), estimates)
	}
	seven, err := Merge(empty, sketchOf(t, 0.01, 7), empty)
	must(t, err)
	checkPromise(t, seven, []float64{7})
}

func TestReadsAndMergesLeaveTheSketchAlone(t *testing.T) {
	s := sketchOf(t, 0.01, 5, 1, 3, -2)
	before := encoded(t, s)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			_, _ = s.Quantiles([]float64{0.5})
			merged, _ := Merge(s)
			if data, _ := merged.MarshalBinary(); !bytes.Equal(data, before) {
				t.Error("the merge of one sketch is not its copy")
			}
			_ = merged.Add(3, 1, 0)
		})
	}
	readers.Wait()
	if !bytes.Equal(encoded(t, s), before) {
		t.Error("the sketch changed")
	}
}

func TestRanksAreExactAtTheWeightLimit(t *testing.T) {
	s := sketchOf(t, 0.01)
	must(t, s.Add(1, MaxWeight/2, 0))
	must(t, s.Add(100, 1, 0))
	must(t, s.Add(10000, MaxWeight/2, 0))
	if median := everyPermille(t, reloaded(t, s))[500]; math.Abs(median.Value-100) > 1 {
		t.Errorf("got %+v, want 100", median)
	}
	before := encoded(t, s)
	wantError(t, s.Add(2, 1, 0), "2^53")
	wantError(t, s.Add(2, math.MaxUint64, 0), "2^53")
	_, err := Merge(s, sketchOf(t, 0.01, 1))
	wantError(t, err, "2^53")
	if !bytes.Equal(encoded(t, s), before) {
		t.Error("a refusal changed the sketch")
	}
}

func TestAddRowsIsAddingEachAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	together, alone := sketchOf(t, 0.01, -3, 1e9), sketchOf(t, 0.01, -3, 1e9)
	var rows []Row
	for number := range uint64(5000) {
		r := Row{100 * random.NormFloat64(), random.Uint64N(3), random.Int64N(9), number}
		rows = append(rows, r)
		must(t, alone.AddNumbered(r.Value, r.Weight, r.At, r.Number))
	}

	wantError(t, together.AddRows(append(rows, Row{Value: math.NaN(), Weight: 1}, Row{Value: 1, Weight: 1})), "out of range")
	wantError(t, together.AddRows([]Row{{Value: 1, Weight: MaxWeight}}), "limit of 2^53")
	if !bytes.Equal(encoded(t, together), encoded(t, alone)) {
		t.Error("the sketch differs from one that took the rows one by one")
	}
}

func TestRefusals(t *testing.T) {
	for _, accuracy := range []float64{1e-17, 0, -1, 0.6, math.NaN()} {
		_, err := New(Options{Accuracy: accuracy})
		wantError(t, err, "from 0.00001 to 0.5")
	}
	s := sketchOf(t, 0.01)
	for _, q := range []float64{-0.1, 1.1, math.NaN()} {
		_, err := s.Quantiles([]float64{0.5, q})
		wantError(t, err, "from 0 to 1")
	}
	for _, v := range []float64{math.NaN(), math.Inf(1), -1.1e100} {
		wantError(t, s.Add(v, 1, 0), "out of range")
	}
	if !bytes.Equal(encoded(t, s), encoded(t, sketchOf(t, 0.01))) {
		t.Error("a refusal changed the sketch")
	}
	_, err := Merge(s, sketchOf(t, 0.02))
	wantError(t, err, "accuracy 0.01 with 0.02")
	_, err = Merge()
	wantError(t, err, "at least one")
}

func latencies() *[1 << 16]float64 {
	random := rand.New(rand.NewPCG(1, 2))
	values := new([1 << 16]float64)
	for i := range values {
		values[i] = math.Exp(3 + random.NormFloat64())
	}
	return values
}

func BenchmarkAdd(b *testing.B) {
	s, values := sketchOf(b, 0.01), latencies()
	for i := 0; b.Loop(); i++ {
		if err := s.Add(values[i%len(values)], 1, 0); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkQuantiles(b *testing.B) {
	s := sketchOf(b, 0.01, latencies()[:]...)
	for b.Loop() {
		if _, err := s.Quantiles([]float64{0.5, 0.9, 0.99}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAbsorbBinary(b *testing.B) {
	for _, rows := range []int{20, 2000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			var cells [][]byte
			for values := range slices.Chunk(latencies()[:], rows) {
				cells = append(cells, encoded(b, sketchOf(b, 0.01, values...)))
			}
			s := sketchOf(b, 0.01)
			for i := 0; b.Loop(); i++ {
				if err := s.AbsorbBinary(cells[i%len(cells)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
