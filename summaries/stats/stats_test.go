package stats

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

type row struct {
	value  float64
	weight uint64
	at     int64
}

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

func sketchOf(t testing.TB, values ...float64) *Sketch {
	t.Helper()
	s := new(Sketch)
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

// oracle works with enough bits to hold any sum of squares exactly.
func oracle(rows []row) Figures {
	exact := func() *big.Float { return new(big.Float).SetPrec(4000) }
	round := func(x *big.Float) float64 { v, _ := x.Float64(); return v }
	n, sum, squares := exact(), exact(), exact()
	f := Figures{Min: math.Inf(1), Max: math.Inf(-1), LastAt: math.MinInt64}
	for _, r := range rows {
		v, w := big.NewFloat(r.value), exact().SetUint64(r.weight)
		n.Add(n, w)
		sum.Add(sum, w.Mul(w, v))
		squares.Add(squares, w.Mul(w, v))
		f.Min, f.Max = min(f.Min, r.value), max(f.Max, r.value)
		if r.at >= f.LastAt {
			f.Last, f.LastAt = r.value, r.at
		}
	}
	spread := exact().Sub(exact().Mul(n, squares), exact().Mul(sum, sum))
	f.Sum, f.Mean, f.Variance = round(sum), round(exact().Quo(sum, n)), round(spread.Quo(spread, n.Mul(n, n)))
	return f
}

func checkAgainstOracle(t *testing.T, s *Sketch, rows []row) {
	t.Helper()
	near := func(a, b, relative float64) bool {
		return math.Abs(a-b) <= relative*math.Abs(b)+math.SmallestNonzeroFloat64
	}
	got, _ := s.Figures()
	want := oracle(rows)
	if !near(got.Sum, want.Sum, 3e-16) || !near(got.Mean, want.Mean, 5e-16) || !near(got.Variance, want.Variance, 1e-12) ||
		got.Min != want.Min || got.Max != want.Max || got.Last != want.Last || got.LastAt != want.LastAt {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	must(t, new(Sketch).UnmarshalBinary(encoded(t, s)))
}

func TestMatchesOracle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal":        random.NormFloat64,
		"constant":      func() float64 { return 0.1 },
		"far from zero": func() float64 { return 1e15 + float64(random.IntN(4)) },
		"every size":    func() float64 { return (random.Float64() - 0.5) * math.Pow10(random.IntN(200)-100) },
		"largest":       func() float64 { return float64(random.IntN(3)-1) * 1e100 },
		"denormal":      func() float64 { return math.Float64frombits(random.Uint64N(100)) },
	} {
		t.Run(name, func(t *testing.T) {
			for range 60 {
				rows := make([]row, 1+random.IntN(200))
				heaviest := []uint64{1, 1000, 1 << 40}[random.IntN(3)]
				for i := range rows {
					rows[i] = row{draw(), 1 + random.Uint64N(heaviest), random.Int64N(20) - 30}
				}
				checkWholeReloadedAndMerged(t, rows)
			}
		})
	}
}

func checkWholeReloadedAndMerged(t *testing.T, rows []row) {
	t.Helper()
	var whole, reloaded Sketch
	parts := []*Sketch{{}, {}, {}, {}}
	for i, r := range rows {
		for _, s := range []*Sketch{&whole, &reloaded, parts[i*len(parts)/len(rows)]} {
			must(t, s.Add(r.value, r.weight, r.at))
		}
		must(t, reloaded.UnmarshalBinary(encoded(t, &reloaded)))
	}
	if !bytes.Equal(encoded(t, &whole), encoded(t, &reloaded)) {
		t.Fatal("reloading changed the bytes")
	}
	checkAgainstOracle(t, &whole, rows)
	merged, err := Merge(parts...)
	must(t, err)
	checkAgainstOracle(t, merged, rows)
	must(t, whole.Absorb(&whole))
	checkAgainstOracle(t, &whole, append(rows, rows...))
}

func TestNothingCancels(t *testing.T) {
	if f, _ := sketchOf(t, 1e9+1, 1e9+2, 1e9+3).Figures(); f.Variance != 2.0/3 {
		t.Errorf("got variance %v, want 2/3", f.Variance)
	}
	if f, _ := sketchOf(t, 1, 1e100, 1, -1e100).Figures(); f.Sum != 2 || f.Mean != 0.5 {
		t.Errorf("got sum %v and mean %v, want 2 and 0.5", f.Sum, f.Mean)
	}
}

func TestRowsWithoutValues(t *testing.T) {
	var rows Sketch
	must(t, rows.AddRows(math.MaxUint32))
	must(t, rows.AddRows(2))
	must(t, rows.UnmarshalBinary(encoded(t, &rows)))
	if _, ok := rows.Figures(); ok || rows.Count() != 4294967297 {
		t.Errorf("got count %d and figures %v, want 4294967297 and none", rows.Count(), ok)
	}
	merged, err := Merge(new(Sketch), &rows, sketchOf(t, 7), &rows)
	must(t, err)
	want := Figures{Sum: 7, Min: 7, Max: 7, Mean: 7, Last: 7}
	if got, _ := merged.Figures(); got != want || merged.ValueCount() != 1 || merged.Count() != 2*4294967297+1 {
		t.Errorf("got %+v from %d values in %d rows", got, merged.ValueCount(), merged.Count())
	}
}

func TestMergeOfOneIsAnIndependentCopy(t *testing.T) {
	s := sketchOf(t, 0.1, 0.2, 0.7)
	merged, err := Merge(s)
	must(t, err)
	if merged == s || *merged != *s {
		t.Errorf("got %p %+v from %p %+v", merged, *merged, s, *s)
	}
}

func TestRefusalsAndZeroWeightChangeNothing(t *testing.T) {
	s := sketchOf(t, 1)
	must(t, s.Add(1e100, maxWeight-1, 0))
	before := *s
	for _, v := range []float64{math.NaN(), math.Inf(1), -1.1e100} {
		wantError(t, s.Add(v, 0, 0), "out of range")
	}
	for _, weight := range []uint64{1, math.MaxUint64} {
		wantError(t, s.Add(2, weight, 0), "2^63")
		wantError(t, s.AddRows(weight), "2^63")
	}
	wantError(t, s.Absorb(sketchOf(t, 2)), "2^63")
	must(t, s.Add(-5, 0, 99))
	if *s != before {
		t.Errorf("got %+v, want %+v", *s, before)
	}
	must(t, new(Sketch).UnmarshalBinary(encoded(t, s)))
}

func TestNegativeZeroIsZero(t *testing.T) {
	if !bytes.Equal(encoded(t, sketchOf(t, math.Copysign(0, -1))), encoded(t, sketchOf(t, 0))) {
		t.Error("-0 and 0 give different bytes")
	}
}

func TestFormatIsStable(t *testing.T) {
	const one, two, three, four = "000000000000f03f", "0000000000000040", "0000000000000840", "0000000000001040"
	const zero = "0000000000000000"
	const want = "0174" + "020200" + three + one + three + four + zero + one + one + two
	if got := hex.EncodeToString(encoded(t, sketchOf(t, 1, 3))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRowNumberBreaksATieAndIsStored(t *testing.T) {
	var earlier, later, decoded Sketch
	must(t, earlier.AddNumbered(1, 1, 7, 299))
	must(t, later.AddNumbered(2, 1, 7, 300))
	const two, zero = "0000000000000040", "0000000000000000"
	const want = "0175" + "010107" + two + two + two + two + zero + two + zero + zero + "ac02"
	if got := hex.EncodeToString(encoded(t, &later)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	must(t, decoded.UnmarshalBinary(encoded(t, &later)))
	for _, inputs := range [][]*Sketch{{&earlier, &decoded}, {&decoded, &earlier}} {
		merged, err := Merge(inputs...)
		must(t, err)
		if figures, _ := merged.Figures(); figures.Last != 2 {
			t.Errorf("the last value is %v, want 2", figures.Last)
		}
	}
	wantError(t, new(Sketch).UnmarshalBinary([]byte{1, numberedKind, 0, 0, 1}), "row 1 cannot be the last")
}

func TestDecodeRefusesImpossibleContents(t *testing.T) {
	for name, spoil := range map[string]func(*Sketch){
		"count too large":    func(s *Sketch) { s.count = 1 << 63 },
		"values over count":  func(s *Sketch) { s.count = 1 },
		"min over max":       func(s *Sketch) { s.min = 5 },
		"infinite max":       func(s *Sketch) { s.max = math.Inf(1) },
		"last outside":       func(s *Sketch) { s.last = 0 },
		"sum outside":        func(s *Sketch) { s.sum = 7 },
		"NaN in the sum":     func(s *Sketch) { s.sumError = math.NaN() },
		"mean outside":       func(s *Sketch) { s.offset = 3 },
		"negative variance":  func(s *Sketch) { s.squares = -1 },
		"variance too large": func(s *Sketch) { s.squares = 3 },
	} {
		t.Run(name, func(t *testing.T) {
			s := sketchOf(t, 1, 3)
			spoil(s)
			wantError(t, new(Sketch).UnmarshalBinary(encoded(t, s)), "decode stats sketch")
		})
	}
	wantError(t, new(Sketch).UnmarshalBinary([]byte{2, kind}), "version is 2")
	wantError(t, new(Sketch).UnmarshalBinary(nil), "cut short")
}

func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(encoded(f, sketchOf(f)))
	f.Add(encoded(f, sketchOf(f, 0.1, -1e100, 7)))
	numbered := sketchOf(f)
	must(f, numbered.AddNumbered(1, 1, 7, 300))
	f.Add(encoded(f, numbered))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Sketch
		if s.UnmarshalBinary(data) != nil {
			return
		}
		if !bytes.Equal(encoded(t, &s), data) {
			t.Fatal("the bytes changed in a round trip")
		}
		if s.Absorb(&s) == nil && s.Add(1, 1, 0) == nil {
			must(t, new(Sketch).UnmarshalBinary(encoded(t, &s)))
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var values [1 << 16]float64
	for i := range values {
		values[i] = random.NormFloat64()
	}
	var s Sketch
	for i := 0; b.Loop(); i++ {
		if err := s.Add(values[i%len(values)], 1, 0); err != nil {
			b.Fatal(err)
		}
	}
}
