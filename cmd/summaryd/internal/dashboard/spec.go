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

func labelsCell(spec *summaryv1.Spec) cell { return remark(strings.Join(spec.GetLabels(), ", ")) }

func durationCell(d *durationpb.Duration) cell {
	if d == nil {
		return cell{}
	}
	return length(d.AsDuration())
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
	fields := []field{named("kind", word(kindName(spec)))}
	for _, setting := range kinds.Of(spec).Settings(spec) {
		fields = append(fields, named(setting.Name, word(setting.Text)))
	}
	return present(append(fields,
		named("labels", labelsCell(spec)), named("buckets", bucketsCell(spec)), named("retain", durationCell(spec.GetRetain())),
		named("rollups", word(printable.Rollups(spec))),
		named("data from (UTC)", moment(summary.GetStart(), time.UTC)), named("data until (UTC)", moment(summary.GetEnd(), time.UTC)),
		named("cells", count(summary.GetCells())), named("memory", size(summary.GetMemoryBytes())), named("disk", size(summary.GetDiskBytes())))...)
}

func (p *summaryPage) originTable() *table {
	type origin = *summaryv1.Origin
	return tabulate(p.visit, layout{ID: "origins", Title: "Origins", order: "-changed"}, p.summary.GetOrigins(),
		col("Origin", func(o origin) cell { return cell{Text: o.GetId(), Class: "id"} }),
		col("Source", func(o origin) cell {
			if o.GetOwn() {
				return word("own")
			}
			return word("peer or merge")
		}),
		col("Node", func(o origin) cell { return remark(o.GetNode()) }),
		timeColumn("Changed", p.zone, origin.GetChanged),
		col("Count", func(o origin) cell { return count(o.GetCount()) }),
		col("Cells", func(o origin) cell { return count(o.GetCells()) }),
		col("Version", func(o origin) cell { return count(o.GetVersion()) }),
		col("Rollups", func(o origin) cell { return word(printable.OriginRollups(o, p.summary.GetSpec())) }))
}
