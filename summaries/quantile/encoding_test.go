package quantile

import (
	"bytes"
	"encoding/hex"
	"testing"
)

func TestFormatIsStable(t *testing.T) {
	s := sketchOf(t, 0.5, 0, 2, 2, 4)
	figures := s.Stats()
	statsBytes, err := figures.MarshalBinary()
	must(t, err)
	// At this accuracy there are 1 / log2(1.975) bins an octave: the keys are 0, 2^26 + 66 and 2^26 + 67.
	want := "0171" + "000000000000e03f" + "45" + hex.EncodeToString(statsBytes) +
		"03" + "8080804001" + "c280802002" + "0101"
	if got := hex.EncodeToString(encoded(t, s)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDecodeRefusesImpossibleContents(t *testing.T) {
	for text, spoil := range map[string]func(*Sketch){
		"accuracy 0":       func(s *Sketch) { s.options.Accuracy = 0 },
		"do not add up":    func(s *Sketch) { s.bins.add(0, 1) },
		"total of 4":       func(s *Sketch) { must(t, s.stats.AddRows(1)) },
		"do not run":       func(s *Sketch) { s.bins = sketchOf(t, 0.01, -1, 0, 9).bins },
		"hold no value":    func(s *Sketch) { s.bins.add(1, 1); must(t, s.stats.Add(0, 1, 0)) },
		"distance between": func(s *Sketch) { s.bins.add(keyLimit, 1) },
	} {
		s := sketchOf(t, 0.01, -1, 0, 5)
		spoil(s)
		wantError(t, new(Sketch).UnmarshalBinary(encoded(t, s)), text)
	}
	wantError(t, new(Sketch).UnmarshalBinary([]byte{2, kind}), "version is 2")

	s := sketchOf(t, 0.01, -1, 0, 5)
	data := encoded(t, s)
	for size := range data {
		wantError(t, s.UnmarshalBinary(data[:size]), "decode quantile sketch")
	}
	if !bytes.Equal(encoded(t, s), data) {
		t.Error("a refusal changed the sketch")
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(encoded(f, sketchOf(f, 0.01)))
	f.Add(encoded(f, sketchOf(f, 0.01, -3, 0, 5e-324, 7, 7, 1e100)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Sketch
		if s.UnmarshalBinary(data) != nil {
			return
		}
		estimates, err := s.Quantiles([]float64{0, 0.3, 0.5, 0.99, 1})
		must(t, err)
		for i, e := range estimates {
			ordered := e.Low <= e.Value && e.Value <= e.High && (i == 0 || estimates[i-1].Value <= e.Value)
			if !ordered {
				t.Fatalf("the answers are out of order: %+v", estimates)
			}
		}
		if merged, err := Merge(&s, &s); err == nil && merged.Add(1, 1, 0) == nil {
			reloaded(t, merged)
		}
	})
}
