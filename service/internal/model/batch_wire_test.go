package model

import (
	"cmp"
	"flag"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
)

// TestMain fixes the seed. Flags on the command line are parsed later, and so override it.
func TestMain(m *testing.M) {
	if err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func (t *texts) strings() (all []string) {
	for row := range t.len() {
		all = append(all, t.at(row))
	}
	return all
}

// validText reports whether every text is UTF-8, and fails if the one-pass check is wrongly sure.
func validText(t rapid.TB, c *columns) bool {
	all, valid := []texts{c.items}, true
	for _, label := range c.labels {
		all = append(all, label.values)
	}
	for _, column := range all {
		if slices.ContainsFunc(column.strings(), func(s string) bool { return !utf8.ValidString(s) }) {
			valid = false
			if column.knownValid() {
				t.Fatalf("%q passes as UTF-8", column.strings())
			}
		}
	}
	return valid
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func sameLabel(got labelColumn, want *summaryv1.LabelColumn) bool {
	return got.name == want.GetName() && slices.Equal(got.values.strings(), want.GetValues())
}

func checkAgainstUnmarshal(t rapid.TB, encoded []byte) {
	var got columns
	var want summaryv1.Batch
	err, wantErr := got.decode(encoded), proto.Unmarshal(encoded, &want)
	accepted := err == nil && validText(t, &got)
	if accepted != (wantErr == nil && len(want.GetLabels()) <= maxLabels) {
		t.Fatalf("%x: accepted is %v (%v), and proto.Unmarshal says %v", encoded, accepted, err, wantErr)
	}
	same := slices.EqualFunc(got.values, want.GetValues(), sameBits) &&
		slices.EqualFunc(got.bins, want.GetBins(), sameBits) &&
		slices.Equal(got.items.strings(), want.GetItems()) &&
		slices.Equal(got.weights, want.GetWeights()) &&
		slices.Equal(got.times, want.GetTimesUnixMs()) &&
		slices.EqualFunc(got.labels, want.GetLabels(), sameLabel) &&
		got.rows == want.GetRows()
	if accepted && !same {
		t.Fatalf("%x: got %+v, want %v", encoded, got, &want)
	}
}

// anyText includes the lengths at which a length takes a second byte.
var anyText = rapid.OneOf(
	rapid.StringN(0, 5, -1),
	rapid.Map(rapid.IntRange(126, 129), func(n int) string { return strings.Repeat("x", n) }),
)

func drawFew[T any](t *rapid.T, element *rapid.Generator[T], name string) []T {
	return rapid.SliceOfN(element, 0, 4).Draw(t, name)
}

var encodedBatch = rapid.Custom(func(t *rapid.T) []byte {
	batch := &summaryv1.Batch{
		Values: drawFew(t, rapid.Map(rapid.Uint64(), math.Float64frombits), "values"), Bins: drawFew(t, rapid.Float64(), "bins"),
		Items: drawFew(t, anyText, "items"), Weights: drawFew(t, rapid.Uint64(), "weights"),
		TimesUnixMs: drawFew(t, rapid.Int64(), "times"), Rows: rapid.Uint32().Draw(t, "rows"),
	}
	for _, name := range drawFew(t, anyText, "labels") {
		batch.Labels = append(batch.Labels, &summaryv1.LabelColumn{Name: name, Values: drawFew(t, anyText, "label")})
	}
	encoded, err := proto.Marshal(batch)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
})

// looseField is what only other encoders write: an unpacked number, an unknown field, or a known
// one of another type.
var looseField = rapid.Custom(func(t *rapid.T) []byte {
	number, value := protowire.Number(rapid.IntRange(1, 9).Draw(t, "number")), rapid.Uint64().Draw(t, "value")
	tag := func(wireType protowire.Type) []byte { return protowire.AppendTag(nil, number, wireType) }
	return rapid.SampledFrom([][]byte{
		protowire.AppendVarint(tag(protowire.VarintType), value),
		protowire.AppendFixed64(tag(protowire.Fixed64Type), value),
		protowire.AppendFixed32(tag(protowire.Fixed32Type), uint32(value)),
		protowire.AppendBytes(tag(protowire.BytesType), drawFew(t, rapid.Byte(), "bytes")),
		protowire.AppendGroup(tag(protowire.StartGroupType), number, []byte{wire.TextTag, 1, 'x'}),
	}).Draw(t, "field")
})

func TestDecoderAgreesWithUnmarshal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Messages laid end to end are one message.
		encoded := slices.Concat(drawFew(t, rapid.OneOf(encodedBatch, looseField), "pieces")...)
		checkAgainstUnmarshal(t, encoded)
		if len(encoded) > 0 {
			at := rapid.IntRange(0, len(encoded)-1).Draw(t, "place")
			checkAgainstUnmarshal(t, encoded[:at])
			encoded[at] = rapid.Byte().Draw(t, "damage")
			checkAgainstUnmarshal(t, encoded)
		}
	})
}

func FuzzDecoderAgreesWithUnmarshal(f *testing.F) {
	for seed := range 8 {
		f.Add(encodedBatch.Example(seed))
	}
	f.Add([]byte("\x12\x01\xc3\x12\x01\xa9"))         // a character split between two items
	f.Add([]byte("\x12\x01\xc3\xa8\x01\x00\x12\x00")) // a character that the next tag completes
	f.Add([]byte("\x92\x00\x81\x00a"))                // a padded tag and length
	f.Add([]byte("\x80\x80\x80\x80\x10\x00"))         // field number 2^29
	f.Add([]byte("\x32\x06\x0a\x01\xff\x0a\x01a"))    // a label named twice, first not in UTF-8
	f.Fuzz(func(t *testing.T, encoded []byte) { checkAgainstUnmarshal(t, encoded) })
}

func TestADigestGoesByTheRowsAndNotByTheirEncoding(t *testing.T) {
	spec := minuteSpec(t, "hybrid", nil)
	digest := func(encoded string) uint64 {
		batch, err := ReadBatch([]byte(encoded), spec)
		if err != nil {
			t.Fatal(err)
		}
		return batch.Digest(batch.Rows)
	}
	want := digest("\x12\x01a\x12\x02bc")
	// These have the number of rows between the items, and a length of two bytes.
	for _, same := range []string{"\x12\x01a\x38\x02\x12\x02bc", "\x12\x81\x00a\x12\x02bc"} {
		if digest(same) != want {
			t.Errorf("%q has another digest", same)
		}
	}
	if digest("\x12\x02ab\x12\x01c") == want {
		t.Error("other items have the same digest")
	}
}
