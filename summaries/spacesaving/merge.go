package spacesaving

import (
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/counters"
)

// Merge returns a new sketch of all that the inputs saw. They must have equal options, and are left
// unchanged. Their order does not matter, and one merge of many is more accurate than many of two.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged, total, err := counters.StartMerge(inputs, New, Options.checkSame)
	if err != nil {
		return nil, fmt.Errorf("merge spacesaving sketches: %w", err)
	}
	merged.total = total
	merged.leaders, _ = counters.KeepLargest(merged.options.Counters, sumLeaders(inputs))
	return merged, nil
}

// sumLeaders returns the summed counts of each item that any input tracks. A full input that lacks
// an item charges it its smallest count, as error. To take linear time, every item is charged by
// every input, and an input that tracks the item takes its charge off beforehand.
func sumLeaders(inputs []*Sketch) []counters.Entry {
	var union counters.Union
	var charges uint64
	for _, input := range inputs {
		charge := input.leaders.LeastHigh()
		charges += charge
		for _, e := range input.leaders.Entries() {
			e.High -= charge
			union.Add(e)
		}
	}
	for i, e := range union.Entries {
		union.Entries[i].Counts = counts(e.Low, e.High+charges)
	}
	return union.Entries
}
