package cms

import (
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/counters"
)

// Merge returns a new sketch of all that the inputs saw. They must have equal options, and are left
// unchanged. Their order does not matter, and one merge of many is more accurate than many of two.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged, total, err := counters.StartMerge(inputs, New, Options.checkSame)
	if err != nil {
		return nil, fmt.Errorf("merge cms sketches: %w", err)
	}
	merged.total = total
	var union counters.Union
	for _, input := range inputs {
		merged.grid.AddGrid(&input.grid)
		merged.untrackedHigh += input.untrackedHigh
		for _, e := range input.leaders.Entries() {
			union.Add(e)
		}
	}
	var dropped []counters.Entry
	merged.leaders, dropped = counters.KeepLargest(merged.options.Counters, merged.refresh(union.Entries))
	for _, e := range dropped {
		merged.untrackedHigh = max(merged.untrackedHigh, e.High)
	}
	merged.untrackedHigh = min(merged.untrackedHigh, merged.grid.Ceiling())
	return merged, nil
}
