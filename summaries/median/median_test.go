package median

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func sketchOf(t testing.TB, rate float64, values ...float64) *Sketch {
	t.Helper()
	s, err := New(Options{LearningRate: rate})
	must(t, err)
	for _, v := range values {
		must(t, s.Add(v))
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encoded(t testing.TB, s *Sketch) []byte {
	t.Helper()
	data, err := s.MarshalBinary()
	must(t, err)
	return data
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// With whole values and a whole rate, integers are an exact model.
func TestFollowsIntegerModelAcrossReloads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := sketchOf(t, 2, 40)
	estimate, up, down := 40, 0, 0
	for range 5000 {
		v := random.IntN(21) - 10
		if v > estimate {
			estimate, up = estimate+2, up+1
		} else if v < estimate {
			estimate, down = estimate-2, down+1
		}
		must(t, s.Add(float64(v)))
		data := encoded(t, s)
		s = new(Sketch)
		must(t, s.UnmarshalBinary(data))
		want := Result{Estimate: float64(estimate), Current: float64(v), Balance: float64(up+1) / float64(down+1)}
		if got, _ := s.Result(); got != want {
			t.Fatalf("after %d values: got %+v, want %+v", s.Count(), got, want)
		}
	}
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct {
		inputs [][]float64
		count  uint64
		want   Result
	}{
		"empties":         {[][]float64{{}, {}}, 0, Result{}},
		"empties and one": {[][]float64{{}, {7}, {}}, 1, Result{7, 7, 1}},
		"equal values":    {[][]float64{{0.1, 0.1, 0.1}, {0.1, 0.1}, {0.1, 0.1}}, 7, Result{0.1, 0.1, 1}},
		"weighted":        {[][]float64{{10, 20, 30}, {100}}, 4, Result{34, 100, 3}},
		"steps add":       {[][]float64{{10, 20}, {10, 0}}, 4, Result{10, 0, 1}},
	} {
		var inputs []*Sketch
		for _, values := range c.inputs {
			inputs = append(inputs, sketchOf(t, 1, values...))
		}
		merged, err := Merge(inputs...)
		must(t, err)
		if got, ok := merged.Result(); got != c.want || ok != (c.count > 0) || merged.Count() != c.count {
			t.Errorf("%s: got %+v, %v, count %d; want %+v, count %d", name, got, ok, merged.Count(), c.want, c.count)
		}
	}
}

func TestMergeOfOneIsAnIndependentCopy(t *testing.T) {
	s := sketchOf(t, 0.7, 1, 2, 3)
	before := *s
	merged, err := Merge(s)
	must(t, err)
	if *merged != before {
		t.Errorf("got %+v, want %+v", *merged, before)
	}
	must(t, merged.Add(9))
	if *s != before {
		t.Error("the input changed")
	}
}

func TestRefusals(t *testing.T) {
	for _, rate := range []float64{0, -1, math.NaN(), math.Inf(1), 1e101} {
		_, err := New(Options{LearningRate: rate})
		wantError(t, err, "above 0 and at most 1e+100")
	}
	s := sketchOf(t, 0.7, 1)
	_, err := Merge(s, sketchOf(t, 2))
	wantError(t, err, "learning rate 0.7 with 2")
	_, err = Merge()
	wantError(t, err, "at least one")

	before := *s
	for _, v := range []float64{math.NaN(), math.Inf(-1), 1.1e100} {
		wantError(t, s.Add(v), "out of range")
	}
	full := &Sketch{options: s.options, count: maxCount}
	wantError(t, full.Add(1), "2^63")
	_, err = Merge(s, full)
	wantError(t, err, "2^63")
	if *s != before || full.Count() != maxCount {
		t.Error("a refusal changed a sketch")
	}
}

func TestNegativeZeroIsZero(t *testing.T) {
	if !bytes.Equal(encoded(t, sketchOf(t, 1, math.Copysign(0, -1))), encoded(t, sketchOf(t, 1, 0))) {
		t.Error("-0 and 0 give different bytes")
	}
}

func TestFormatIsStable(t *testing.T) {
	const want = "016d" + "000000000000f03f" + "020100" + "0000000000000040" + "0000000000001040"
	if got := hex.EncodeToString(encoded(t, sketchOf(t, 1, 1, 4))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDecodeRefusesImpossibleContents(t *testing.T) {
	for text, spoil := range map[string]func(*Sketch){
		"learning rate": func(s *Sketch) { s.options.LearningRate = 0 },
		"not empty":     func(s *Sketch) { s.count = 0 },
		"steps up":      func(s *Sketch) { s.down = 1 },
		"current":       func(s *Sketch) { s.current = math.Inf(1) },
		"estimate":      func(s *Sketch) { s.estimate = math.NaN() },
	} {
		s := sketchOf(t, 1, 1, 4)
		spoil(s)
		wantError(t, new(Sketch).UnmarshalBinary(encoded(t, s)), text)
	}
	wantError(t, new(Sketch).UnmarshalBinary([]byte{2, kind}), "version is 2")
	wantError(t, new(Sketch).UnmarshalBinary(nil), "cut short")
}

func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(encoded(f, sketchOf(f, 0.7)))
	f.Add(encoded(f, sketchOf(f, 1e100, 9e99, 1e100)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Sketch
		if s.UnmarshalBinary(data) != nil {
			return
		}
		if !bytes.Equal(encoded(t, &s), data) {
			t.Fatal("the bytes changed in a round trip")
		}
		if merged, err := Merge(&s, &s); err == nil && merged.Add(1) == nil {
			must(t, new(Sketch).UnmarshalBinary(encoded(t, merged)))
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var values [1 << 16]float64
	for i := range values {
		values[i] = 100 * random.Float64()
	}
	s := sketchOf(b, 0.7)
	for i := 0; b.Loop(); i++ {
		if err := s.Add(values[i%len(values)]); err != nil {
			b.Fatal(err)
		}
	}
}
