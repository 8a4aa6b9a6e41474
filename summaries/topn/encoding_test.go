package topn_test

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"
	"testing"
)

// sample has seen refusals and evictions.
func sample(t testing.TB, k kind) sketch {
	return tally{}.add(t, k.sized(size{2, 4, 2}),
		row{"a", 9}, row{"b", 4}, row{"c", 2}, row{"d", 3}, row{"e", 1}, row{"f", 2}, row{"c", 300}, row{"g", 8})
}

// Stored sketches depend on the format, the hash, the choice of cells and the probes.
func TestVersion1BytesStayValid(t *testing.T) {
	stored := map[string]string{
		"cms":         "0163029a9999999999e53f9a9999999999e93fc90208ae020203040b0b0002ae020909020163ac02016708",
		"spacesaving": "017302c902020163ac020a0167080b",
		"hybrid":      "0168020402c90207ae02030409090001ae0201090201610900000163ac020101",
	}
	forEachKind(t, func(t *testing.T, k kind) {
		if got := hex.EncodeToString(must(sample(t, k).AppendBinary([]byte{0xff}))); got != "ff"+stored[k.name] {
			t.Fatalf("%s encodes to %s", k.name, got)
		}
		s := k.zero()
		if err := s.UnmarshalBinary(must(hex.DecodeString(stored[k.name]))); err != nil {
			t.Fatal(err)
		}
		tally{"a": 9, "b": 4, "c": 302, "d": 3, "e": 1, "f": 2, "g": 8}.check(t, s)
	})
}

func TestCutOrPaddedBytesAreRefusedAndChangeNothing(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s := sample(t, k)
		data := encode(s)
		for length := range len(data) {
			wantError(t, s.UnmarshalBinary([]byte(data[:length])), "at byte")
		}
		wantError(t, s.UnmarshalBinary([]byte(data+"\x00")), "trailing")
		wantError(t, s.UnmarshalBinary([]byte("\x02"+data[1:])), "version is 2")
		wantError(t, s.UnmarshalBinary([]byte("\x01?"+data[2:])), "another kind")
		if encode(s) != data {
			t.Error("the sketch has changed")
		}
	})
}

func uints(values ...uint64) string {
	var b []byte
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return string(b)
}

func text(item string) string { return uints(uint64(len(item))) + item }

func float(v float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(v)))
}

func TestImpossibleContentsAreRefused(t *testing.T) {
	// Each has two counters. The grids are one row of three cells.
	s, h, c := "\x01s"+uints(2), "\x01h"+uints(2, 3, 1), "\x01c"+uints(2)+float(0.99)+float(0.5)
	for _, test := range []struct {
		kind       kind
		data, want string
	}{
		{spacesavingKind, "\x01s" + uints(0, 0, 0), "counters is 0"},
		{spacesavingKind, s + uints(1<<63, 0), "total weight is"},
		{spacesavingKind, s + "\x80\x00" + uints(0), "well-formed"},
		{spacesavingKind, s + uints(3, 3), "number of items is 3"},
		{spacesavingKind, "\x01s" + uints(100_000, 1, 100_000), "only 0 bytes are left"},
		{spacesavingKind, s + uints(1, 1) + text("\xff") + uints(1, 0), "UTF-8"},
		{spacesavingKind, s + uints(1, 1) + text(strings.Repeat("x", 4097)) + uints(1, 0), "at most 4096"},
		{spacesavingKind, s + uints(2, 2) + text("a") + uints(1, 0) + text("a") + uints(1, 0), "repeated"},
		{spacesavingKind, s + uints(1, 1) + text("a") + uints(2, 0), "low is 2"},
		{spacesavingKind, s + uints(0, 1) + text("a") + uints(0, 0), "no weight"},
		{spacesavingKind, s + uints(5, 1) + text("a") + uints(1, 0), "belongs to no item"},
		{spacesavingKind, s + uints(3, 2) + text("a") + uints(1, 1) + text("b") + uints(1, 1), "add up to more"},
		{hybridKind, "\x01h" + uints(2, 1<<30, 3), "width is"},
		{hybridKind, "\x01h" + uints(2, 1<<20, 8, 1, 1<<23), "only 0 bytes are left"},
		{hybridKind, h + uints(1, 1, 2, 0, 0), "cell is 2"},
		{hybridKind, h + uints(1, 1, 0, 3, 1, 0, 0), "run of empty cells is 3"},
		{hybridKind, h + uints(1, 1, 0, 0, 1, 0, 0), "malformed run"},
		{hybridKind, h + uints(5, 1, 1, 2, 0), "untracked items is 2"},
		{hybridKind, h + uints(1, 0, 0, 1) + text("a") + uints(1, 0, math.MaxUint64), "high less estimate"},
		{hybridKind, h + uints(1, 1, 1, 0, 1) + text("a") + uints(1, 0, 0), "not exact"},
		{cmsKind, "\x01c" + uints(2) + float(math.NaN()) + float(0.5), "error is NaN"},
		{cmsKind, c + uints(2, 3, 1, 1, 1, 0, 1) + text("a") + uints(2), "low 2 above high 1"},
		{cmsKind, c + uints(1, 3, 1, 1, 1, 1, 1) + text("a") + uints(1), "refused one"},
	} {
		wantError(t, test.kind.zero().UnmarshalBinary([]byte(test.data)), test.want)
	}
}

func FuzzUnmarshalCMS(f *testing.F)         { fuzzUnmarshal(f, cmsKind) }
func FuzzUnmarshalSpaceSaving(f *testing.F) { fuzzUnmarshal(f, spacesavingKind) }
func FuzzUnmarshalHybrid(f *testing.F)      { fuzzUnmarshal(f, hybridKind) }

// Whatever is accepted must have one spelling, and must never lead to a state that is refused.
func fuzzUnmarshal(f *testing.F, k kind) {
	f.Add([]byte(encode(k.standard())))
	f.Add([]byte(encode(tally{}.add(f, k.standard(), row{"a", 1 << 40}))))
	f.Add([]byte(encode(sample(f, k))))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := k.zero()
		if s.UnmarshalBinary(data) != nil {
			return
		}
		if encode(s) != string(data) || encode(must(k.merge(s))) != string(data) {
			t.Fatal("the bytes changed")
		}
		if s.MemoryBytes() > 1024+128*len(data) {
			t.Fatalf("%d bytes decode to %d", len(data), s.MemoryBytes())
		}
		if s.Count() > math.MaxInt64/4 {
			return
		}
		s = k.reload(t, tally{}.add(t, s, row{"a", 1}, row{"new", s.Count()/2 + 1}))
		for _, item := range k.reload(t, must(k.merge(s, s))).Top(math.MaxInt).Items {
			checkBounds(t, item, item.Low)
		}
	})
}
