package wire

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func drawColumn[T any](t *rapid.T, element *rapid.Generator[T], rows int) []T {
	length := rapid.SampledFrom([]int{rows, 1, 0}).Draw(t, "length")
	return rapid.SliceOfN(element, length, length).Draw(t, "column")
}

func everyNth[T any](column []T, first, n int) (part []T) {
	if len(column) == 1 {
		return column
	}
	for row := first; row < len(column); row += n {
		part = append(part, column[row])
	}
	return part
}

func TestDealAgreesWithCuttingTheDecodedBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, n := rapid.IntRange(1, 12).Draw(t, "rows"), rapid.IntRange(1, 5).Draw(t, "n")
		from := rapid.IntRange(0, rows+1).Draw(t, "from")
		text := rapid.OneOf(rapid.String(), rapid.StringN(130, 140, -1))
		whole := &summaryv1.Batch{
			Rows: uint32(rows), Values: drawColumn(t, rapid.Float64(), rows), Items: drawColumn(t, text, rows),
			Weights: drawColumn(t, rapid.Uint64(), rows), TimesUnixMs: drawColumn(t, rapid.Int64(), rows),
			Bins:   drawColumn(t, rapid.Float64(), rows),
			Labels: []*summaryv1.LabelColumn{{Name: "a", Values: drawColumn(t, text, rows)}, {Name: "b", Values: drawColumn(t, text, rows)}},
		}
		encoded, err := proto.Marshal(whole)
		if err != nil {
			t.Fatal(err)
		}
		for i, hand := range Batch(encoded).Deal(from, rows, n) {
			want := new(summaryv1.Batch)
			if first := from + i; first < rows {
				want = &summaryv1.Batch{
					Values: everyNth(whole.Values, first, n), Items: everyNth(whole.Items, first, n), Weights: everyNth(whole.Weights, first, n),
					TimesUnixMs: everyNth(whole.TimesUnixMs, first, n), Bins: everyNth(whole.Bins, first, n),
					Rows: uint32(len(everyNth(make([]bool, rows), first, n))),
				}
				for _, label := range whole.Labels {
					want.Labels = append(want.Labels, &summaryv1.LabelColumn{Name: label.Name, Values: everyNth(label.Values, first, n)})
				}
			}
			got := new(summaryv1.Batch)
			if err := proto.Unmarshal(hand, got); err != nil || !proto.Equal(got, want) {
				t.Fatalf("batch %d is %v, %v; want %v", i, got, err, want)
			}
		}
	})
}

func TestEveryFieldOfABatchIsKnown(t *testing.T) {
	known := map[protoreflect.Name]protoreflect.FieldNumber{
		"values": ValuesField, "items": ItemsField, "weights": WeightsField, "times_unix_ms": TimesField,
		"bins": BinsField, "labels": LabelsField, "rows": RowsField,
	}
	fields := new(summaryv1.Batch).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); known[field.Name()] != field.Number() {
			t.Errorf("Deal does not know field %d, %s", field.Number(), field.Name())
		}
	}
}
