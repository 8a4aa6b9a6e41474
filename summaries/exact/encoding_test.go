package exact_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"testing"

	"github.com/summaryd/summaryd/summaries/exact"
)

func decode(data []byte) (*exact.Sketch, error) {
	s := new(exact.Sketch)
	return s, s.UnmarshalBinary(data)
}

func TestBytesDependOnlyOnTheRows(t *testing.T) {
	for shape := range shapes {
		values := generate(shape, 12_000)
		want := must(sketchOf(values...).MarshalBinary())
		for _, cut := range []int{0, 5, 1024, 9999} {
			before := sketchOf(values[:cut]...)
			for name, resumed := range map[string]*exact.Sketch{
				"decoded": must(decode(must(before.MarshalBinary()))),
				"given":   must(exact.FromValues(before.Stats(), slices.Clone(values[:cut]))),
			} {
				if got := must(add(resumed, values[cut:]...).AppendBinary([]byte{7})); got[0] != 7 || !bytes.Equal(got[1:], want) {
					t.Errorf("%s: bytes differ when %s after %d values", shape, name, cut)
				}
			}
		}
		check(t, must(decode(want)), values)
	}
}

// The bytes of 3, -1 and 2.5, at times 0, 1 and 2.
const version1 = "01654501740303020000000000000440000000000000f0bf000000000000084000000000000012400000000000000000" +
	"0000000000000840000000000000f8bf0000000000002340000000000000f0bf00000000000004400000000000000840"

func TestReadsVersion1(t *testing.T) {
	data := must(hex.DecodeString(version1))
	check(t, must(decode(data)), []float64{3, -1, 2.5})
	if got := must(sketchOf(3, -1, 2.5).MarshalBinary()); !bytes.Equal(got, data) {
		t.Errorf("got %x, want %x", got, data)
	}
}

func TestRefusesDamage(t *testing.T) {
	good := must(sketchOf(-1, 1, 2, 3).MarshalBinary())
	withValues := func(values ...float64) []byte {
		return must(binary.Append(slices.Clone(good[:len(good)-4*8]), binary.LittleEndian, values))
	}
	large := must(sketchOf(generate("rising", 5000)...).MarshalBinary())
	s := sketchOf(8)
	for text, data := range map[string][]byte{
		"version":            append([]byte{2}, good[1:]...),
		"another kind":       append([]byte{1, 'q'}, good[2:]...),
		"trailing":           withValues(-1, 1, 2, 3, 3),
		"cut short":          withValues(-1, 1, 3),
		"out of order":       withValues(-1, 2, 1, 3),
		"NaN is impossible":  withValues(-1, math.NaN(), 2, 3),
		"-0 is impossible":   withValues(-1, math.Copysign(0, -1), 2, 3),
		"run from -2 to 3":   withValues(-2, 1, 2, 3),
		"run from -1 to 2":   withValues(-1, 1, 2, 2),
		"count 5000 values,": large[:200],
	} {
		wantError(t, s.UnmarshalBinary(data), text)
	}
	for n := range good {
		wantError(t, s.UnmarshalBinary(good[:n]), "decode exact sketch")
	}
	check(t, s, []float64{8})
}

func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(must(sketchOf().MarshalBinary()))
	f.Add(must(sketchOf(3, -1, 2.5, 0).MarshalBinary()))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decode(data)
		if err != nil {
			return
		}
		check(t, s, slices.Collect(s.Values()))
		if got := must(s.MarshalBinary()); !bytes.Equal(got, data) {
			t.Errorf("%x decodes, but encodes as %x", data, got)
		}
	})
}
