package render

import (
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// AtNode is a reply, and the address of the node that gave it if several were asked.
type AtNode[Reply any] struct {
	Addr  string
	Reply Reply
}

// Altered lays out what each node keeps of a summary, and what it dropped.
func Altered(replies []AtNode[*summaryv1.AlterSummaryResponse]) *Table {
	table := NewTable("ADDRESS", "BUCKET", "RETAIN", "ROLLUPS", "DROPPED_CELLS", "DROPPED_COUNT")
	for _, at := range replies {
		spec := at.Reply.GetSummary().GetSpec()
		retain := Text("forever")
		if spec.GetRetain() != nil {
			retain = durationCell(spec.GetRetain())
		}
		table.Add(unlessEmpty(at.Addr), durationCell(spec.GetBucket()), retain, unlessEmpty(printable.Rollups(spec)),
			Count(at.Reply.GetCells()), Count(at.Reply.GetCount()))
	}
	return table
}

// Erased lays out what each node dropped.
func Erased(replies []AtNode[*summaryv1.EraseCellsResponse]) *Table {
	table := NewTable("ADDRESS", "CELLS", "COUNT")
	for _, at := range replies {
		table.Add(unlessEmpty(at.Addr), Count(at.Reply.GetCells()), Count(at.Reply.GetCount()))
	}
	return table
}
