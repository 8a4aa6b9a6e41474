package hybrid

import (
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/counters"
)

// Merge returns a new sketch of all that the inputs saw. They must have equal options, and are left
// unchanged. Their order does not matter, and one merge of many is more accurate than many of two.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	total, err := counters.MergedTotal(inputs, Options.checkSame)
	if err != nil {
		return nil, fmt.Errorf("merge hybrid sketches: %w", err)
	}
	merged, err := New(inputs[0].options)
	if err != nil {
		return nil, fmt.Errorf("merge hybrid sketches: %w", err)
	}
	merged.total = total
	for _, input := range inputs {
		merged.rest.AddGrid(&input.rest)
		merged.untrackedHigh += input.untrackedHigh
	}
	var dropped []counters.Entry
	merged.leaders, dropped = counters.KeepLargest(merged.options.Counters, sumLeaders(inputs))
	for _, e := range dropped {
		merged.evict(e.Hash, e.High)
	}
	merged.untrackedHigh = min(merged.untrackedHigh, merged.rest.Ceiling())
	return merged, nil
}

// sumLeaders returns, for each item that any input tracks, the sum of what all inputs say of it.
// Every item is charged every input's Count-Min figures, which needs no look-up by item; an input
// that tracks the item takes that charge off its counter beforehand.
func sumLeaders(inputs []*Sketch) []counters.Entry {
	var union counters.Union
	for _, input := range inputs {
		noise := input.rest.Noise()
		for _, e := range input.leaders.Entries() {
			charge := untracked(input.rest.Estimate(e.Hash), noise)
			e.Estimate -= charge.Estimate
			e.High -= charge.High
			union.Add(e)
		}
	}
	for _, input := range inputs {
		if !input.rest.Empty() {
			input.charge(union.Entries)
		}
	}
	return union.Entries
}

func (s *Sketch) charge(entries []counters.Entry) {
	noise := s.rest.Noise()
	for i := range entries {
		e := &entries[i]
		charge := untracked(s.rest.Estimate(e.Hash), noise)
		e.Estimate += charge.Estimate
		e.High += charge.High
	}
}
