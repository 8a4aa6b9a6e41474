package dashboard

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/printable"
)

func kindName(spec *summaryv1.Spec) string { return kinds.Of(spec).Name }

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
	fields := []field{{"kind", word(kindName(spec))}}
	for _, setting := range kinds.Of(spec).Settings(spec) {
		fields = append(fields, field{setting.Name, word(setting.Text)})
	}
	return present(append(fields,
		field{"labels", labelsCell(spec)}, field{"buckets", bucketsCell(spec)}, field{"retain", durationCell(spec.GetRetain())},
		field{"rollups", word(printable.Rollups(spec))},
		field{"data from (UTC)", moment(summary.GetStart(), time.UTC)}, field{"data until (UTC)", moment(summary.GetEnd(), time.UTC)},
		field{"cells", count(summary.GetCells())}, field{"memory", size(summary.GetMemoryBytes())}, field{"disk", size(summary.GetDiskBytes())})...)
}

func originTable(summary *summaryv1.Summary) *table {
	t := newTable("Origins", "Origin", "Source", "Count", "Cells", "Version", "Rollups")
	for _, origin := range summary.GetOrigins() {
		source := "peer or merge"
		if origin.GetOwn() {
			source = "own"
		}
		t.add(nil, cell{Text: origin.GetId(), Class: "id"}, word(source), count(origin.GetCount()), count(origin.GetCells()), count(origin.GetVersion()),
			word(printable.OriginRollups(origin, summary.GetSpec())))
	}
	return t.finish()
}
