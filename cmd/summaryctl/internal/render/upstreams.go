package render

import (
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// Upstreams lays out how sync stands, one upstream to a row.
func Upstreams(upstreams []*summaryv1.Upstream) *Table {
	table := NewTable("UPSTREAM", "LAG", "BEHIND", "SENT", "DROPPED_CELLS", "ERROR")
	for _, upstream := range upstreams {
		lag := upstream.GetLag().AsDuration()
		table.Add(Text(upstream.GetAddress()), Quantity(lag.Seconds(), printable.Duration(lag.Round(time.Second))), Count(upstream.GetSummariesBehind()),
			bytesCell(upstream.GetBytesSent()), Count(upstream.GetDroppedCells()), unlessEmpty(upstream.GetError()))
	}
	return table
}
