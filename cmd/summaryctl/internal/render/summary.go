package render

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/printable"
)

var summaryHeader = []string{"NAME", "KIND", "LABELS", "BUCKET", "BIN", "RETAIN", "ROLLUPS", "COUNT", "CELLS", "MEMORY", "DISK", "START", "END"}

// Summaries lays out summaries, one to a row.
func Summaries(summaries []*summaryv1.Summary) *Table {
	table := NewTable(summaryHeader...)
	for _, summary := range summaries {
		table.Add(summaryCells(summary)...)
	}
	return table
}

// Description lays out one summary: its fields, then its origins, its own first.
func Description(summary *summaryv1.Summary) []*Table {
	fields := NewTable("FIELD", "VALUE")
	for i, cell := range summaryCells(summary) {
		if cell.present {
			cell.numeric = false
			fields.Add(Text(strings.ToLower(summaryHeader[i])), cell)
		}
		if summaryHeader[i] == "KIND" {
			addOptions(fields, summary.GetSpec())
		}
	}
	origins := NewTable("ORIGIN", "VERSION", "COUNT", "CELLS", "OWN", "ROLLUPS", "NODE", "CHANGED")
	for _, own := range []bool{true, false} {
		for _, origin := range summary.GetOrigins() {
			if origin.GetOwn() == own {
				origins.Add(Text(origin.GetId()), Count(origin.GetVersion()), Count(origin.GetCount()), Count(origin.GetCells()), Bool(own),
					unlessEmpty(printable.OriginRollups(origin, summary.GetSpec())), unlessEmpty(origin.GetNode()), Time(origin.GetChanged()))
			}
		}
	}
	return []*Table{fields, origins}
}

// Merged lays out what became of each origin offered, then the summary's new count and what marks took from it.
func Merged(offered []*summaryv1.MergedOrigin, count, erased uint64) []*Table {
	origins := NewTable("ORIGIN", "VERSION", "OUTCOME")
	for _, origin := range offered {
		outcome := strings.ToLower(strings.TrimPrefix(origin.GetOutcome().String(), "MERGE_OUTCOME_"))
		origins.Add(Text(origin.GetId()), Count(origin.GetVersion()), Text(outcome))
	}
	var erasedCell Cell
	if erased > 0 {
		erasedCell = Count(erased)
	}
	return []*Table{origins, NewTable("COUNT", "ERASED").Add(Count(count), erasedCell)}
}

// summaryCells returns a cell for each name in summaryHeader.
func summaryCells(summary *summaryv1.Summary) []Cell {
	if summary.GetDamage() != "" {
		return append([]Cell{Text(summary.GetName()), Text("(damaged)")}, make([]Cell, len(summaryHeader)-2)...)
	}
	if summary.GetConflict() != "" {
		return append([]Cell{Text(summary.GetName()), Text("(conflict)")}, make([]Cell, len(summaryHeader)-2)...)
	}
	spec := summary.GetSpec()
	var kind, bin Cell
	if known := kinds.Of(spec); known != nil {
		kind = Text(known.Name)
	}
	if spec.GetBin() != 0 {
		bin = exactly(spec.GetBin())
	}
	return []Cell{
		Text(summary.GetName()), kind, unlessEmpty(strings.Join(spec.GetLabels(), ",")),
		durationCell(spec.GetBucket()), bin, durationCell(spec.GetRetain()), unlessEmpty(printable.Rollups(spec)),
		Count(summary.GetCount()), Count(summary.GetCells()), bytesCell(summary.GetMemoryBytes()), bytesCell(summary.GetDiskBytes()),
		Time(summary.GetStart()), Time(summary.GetEnd()),
	}
}

// addOptions adds a row for each option of the spec's kind, named as its flag.
func addOptions(table *Table, spec *summaryv1.Spec) {
	if rule := spec.GetOutlier(); rule != nil {
		addRule(table, rule)
	} else if kind := kinds.Of(spec); kind != nil {
		for _, setting := range kind.Settings(spec) {
			table.Add(Text(setting.Name), Text(setting.Text))
		}
	}
}

func unlessEmpty(text string) Cell {
	if text == "" {
		return Cell{}
	}
	return Text(text)
}

func durationCell(d *durationpb.Duration) Cell {
	if d == nil {
		return Cell{}
	}
	return Text(printable.Duration(d.AsDuration()))
}

func bytesCell(bytes uint64) Cell { return Quantity(float64(bytes), Bytes(bytes)) }

// Bytes returns a size in its largest whole unit, such as 30.3 KiB.
func Bytes(bytes uint64) string {
	text, size := fmt.Sprintf("%d B", bytes), float64(bytes)
	for _, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size /= 1024; size >= 1 {
			text = fmt.Sprintf("%.1f %s", size, unit)
		}
	}
	return text
}
