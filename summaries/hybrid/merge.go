package hybrid

import (
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/internal/countmin"
)

// Asking every input about every item would take time in the square of the inputs, since each brings
// items of its own. So a merge asks about this many contenders, or this many for each counter.
const (
	minContenders        = 2048
	contendersPerCounter = 8
)

// Merge returns a new sketch of all that the inputs saw. They must have equal options, and are left
// unchanged. Their order does not matter, and one merge of many is more accurate than many of two.
// It takes time in proportion to their number.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged, total, err := counters.StartMerge(inputs, New, Options.checkSame)
	if err != nil {
		return nil, fmt.Errorf("merge hybrid sketches: %w", err)
	}
	merged.total = total
	for _, input := range inputs {
		merged.rest.AddGrid(&input.rest)
		merged.untrackedHigh += input.untrackedHigh
	}
	contenders, outsiders := merged.shortlist(sumLeaders(inputs))
	var scratch countmin.Grid
	for _, input := range inputs {
		if !input.rest.Empty() {
			charge(contenders, input.rest.Spread(&scratch))
		}
	}
	var dropped []counters.Entry
	merged.leaders, dropped = counters.KeepLargest(merged.options.Counters, contenders)
	for _, evicted := range [][]counters.Entry{dropped, outsiders} {
		for _, e := range evicted {
			merged.evict(e.Hash, e.High)
		}
	}
	merged.untrackedHigh = min(merged.untrackedHigh, merged.rest.Ceiling())
	return merged, nil
}

// sumLeaders returns, for each item that any input tracks, the sum of its counters, each less what
// that input's Count-Min sketch says of it. Every input can then charge every item its Count-Min
// figures, which needs no look-up by item.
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
	return union.Entries
}

// shortlist ranks the entries of sumLeaders by the estimate of the summed Count-Min sketch, which is
// at least the sum of the inputs' estimates. The contenders come back uncharged. The outsiders keep
// that looser High, which is still a bound.
func (s *Sketch) shortlist(entries []counters.Entry) (contenders, outsiders []counters.Entry) {
	n := max(minContenders, contendersPerCounter*s.options.Counters)
	if len(entries) <= n {
		return entries, nil
	}
	for i := range entries {
		entries[i].High += s.rest.Estimate(entries[i].Hash)
	}
	contenders, outsiders = counters.Largest(n, entries)
	for i := range contenders {
		contenders[i].High -= s.rest.Estimate(contenders[i].Hash)
	}
	for i := range outsiders {
		outsiders[i].High = min(outsiders[i].High, s.total)
	}
	return contenders, outsiders
}

func charge(entries []counters.Entry, rest *countmin.Grid) {
	noise := rest.Noise()
	for i := range entries {
		e := &entries[i]
		charge := untracked(rest.Estimate(e.Hash), noise)
		e.Estimate += charge.Estimate
		e.High += charge.High
	}
}
