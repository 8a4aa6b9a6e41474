package dashboard

import (
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

func kindName(spec *summaryv1.Spec) string { return string(printable.KindField(spec).Name()) }

func hasQuantiles(spec *summaryv1.Spec) bool {
	return spec.GetQuantile() != nil || spec.GetExact() != nil
}

func hasTopList(spec *summaryv1.Spec) bool {
	return spec.GetCms() != nil || spec.GetSpacesaving() != nil || spec.GetHybrid() != nil
}

func labelsCell(spec *summaryv1.Spec) cell { return word(strings.Join(spec.GetLabels(), ", ")) }

func durationCell(d *durationpb.Duration) cell {
	if d == nil {
		return cell{}
	}
	return word(printable.Duration(d.AsDuration()))
}

func bucketsCell(spec *summaryv1.Spec) cell {
	if spec.GetBin() != 0 {
		return word("bins of " + number(spec.GetBin()).Exact)
	}
	return durationCell(spec.GetBucket())
}

// specFields lists a summary's spec, with each option named as its flag, and then its size.
func specFields(summary *summaryv1.Summary) []field {
	spec := summary.GetSpec()
	fields, options := []field{{"kind", word(kindName(spec))}}, spec.ProtoReflect().Get(printable.KindField(spec)).Message()
	for i := range options.Descriptor().Fields().Len() {
		if option := options.Descriptor().Fields().Get(i); options.Has(option) {
			fields = append(fields, field{strings.ReplaceAll(string(option.Name()), "_", "-"), optionCell(option, options.Get(option))})
		}
	}
	return present(append(fields,
		field{"labels", labelsCell(spec)}, field{"buckets", bucketsCell(spec)}, field{"retain", durationCell(spec.GetRetain())},
		field{"data from (UTC)", moment(summary.GetStart(), time.UTC)}, field{"data until (UTC)", moment(summary.GetEnd(), time.UTC)},
		field{"cells", count(summary.GetCells())}, field{"memory", size(summary.GetMemoryBytes())})...)
}

func optionCell(option protoreflect.FieldDescriptor, value protoreflect.Value) cell {
	switch option.Kind() {
	case protoreflect.EnumKind:
		return word(printable.Enum(protoreflect.ValueOfString(string(option.Enum().Values().ByNumber(value.Enum()).Name()))))
	case protoreflect.MessageKind:
		duration, _ := value.Message().Interface().(*durationpb.Duration)
		return durationCell(duration)
	default:
		return word(value.String())
	}
}

func originTable(summary *summaryv1.Summary) *table {
	t := newTable("Origins", "Origin", "Source", "Count", "Cells", "Version")
	for _, origin := range summary.GetOrigins() {
		source := "peer or merge"
		if origin.GetOwn() {
			source = "own"
		}
		t.add(nil, cell{Text: origin.GetId(), Class: "id"}, word(source), count(origin.GetCount()), count(origin.GetCells()), count(origin.GetVersion()))
	}
	return t.finish()
}

// metricsOf suggests metrics that a kind has, the most telling first.
func metricsOf(spec *summaryv1.Spec) []string {
	switch {
	case hasQuantiles(spec):
		return []string{"p99", "median", "p90", "p99.9", "count", "mean", "sum", "min", "max", "last"}
	case hasTopList(spec):
		return []string{"count"}
	case spec.GetDistinct() != nil:
		return []string{"distinct", "count", "count/distinct"}
	case spec.GetMedian() != nil:
		return []string{"median", "count"}
	default:
		return []string{"mean", "count", "sum", "min", "max", "last"}
	}
}
