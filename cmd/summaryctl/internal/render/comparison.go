package render

import (
	"fmt"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/compare"
)

// Comparison lays out the results of compare.
func Comparison(results []compare.Result) *Table {
	share := func(x float64) Cell { return Quantity(x, compare.Percent(x)) }
	table := NewTable("STREAM", "SHARDS", "KIND", "RECALL", "ERROR", "WIDTH", "NS_PER_UPDATE", "MEMORY", "OPTIONS")
	for _, r := range results {
		table.Add(Text(r.Stream), Count(uint64(r.Shards)), Text(r.Kind), share(r.Recall), share(r.Error), share(r.Width),
			Optional(r.NsPerUpdate, func(ns float64) Cell { return Quantity(ns, fmt.Sprintf("%.0f", ns)) }),
			bytesCell(uint64(r.MemoryBytes)), Text(r.Options))
	}
	return table
}
