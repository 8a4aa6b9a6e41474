package narrow

import (
	"sort"

	"github.com/summaryd/summaryd/summaries/exact"
)

// A ladder is what one round's reports tell about the ranks of values in their interval.
type ladder struct {
	Interval
	total   Report
	reports []Report
	// rungs has the lower end, all peers' samples in rising order, and the upper end.
	rungs []float64
}

func newLadder(in Interval, total Report, reports []Report) *ladder {
	lists := [][]float64{{in.Low}, {in.High}}
	for _, r := range reports {
		lists = append(lists, r.Samples)
	}
	return &ladder{Interval: in, total: total, reports: reports, rungs: exact.MergeRuns(lists)}
}

// at returns the value of a rank in the interval, or false if the reports do not settle it.
func (l *ladder) at(rank uint64) (float64, bool) {
	samples := l.rungs[1 : len(l.rungs)-1]
	switch firstInside := l.total.BelowLow + l.total.AtLow; {
	case rank < firstInside:
		return l.Low, true
	case rank >= l.total.BelowHigh:
		return l.High, true
	case uint64(len(samples)) == l.total.inside():
		return samples[rank-firstInside], true
	}
	return 0, false
}

// around returns the narrowest window that is sure to hold some ranks strictly inside the interval.
func (l *ladder) around(ranks span) window {
	low := l.rungs[sort.Search(len(l.rungs), func(i int) bool { return l.below(l.rungs[i]).last > ranks.first })-1]
	high := l.rungs[sort.Search(len(l.rungs), func(i int) bool { return l.through(l.rungs[i]).first > ranks.last })]
	return window{
		Interval: Interval{Low: low, High: high}, wanted: []span{ranks}, belowLow: l.below(low), throughHigh: l.through(high),
	}
}

// below bounds the number of values that are less than a rung.
func (l *ladder) below(rung float64) span {
	if rung == l.Low {
		return exactly(l.total.BelowLow)
	}
	return l.before(func(v float64) bool { return v >= rung })
}

// through bounds the number of values that are at most a rung.
func (l *ladder) through(rung float64) span {
	if rung == l.High {
		return exactly(l.total.BelowHigh + l.total.AtHigh)
	}
	return l.before(func(v float64) bool { return v > rung })
}

// before bounds the number of values before a cut, which lies between the interval's ends. Of a
// peer's values, that is at least those up to its last sample before the cut, and at most those
// under its next.
func (l *ladder) before(pastCut func(float64) bool) span {
	count := exactly(l.total.BelowLow + l.total.AtLow)
	for _, r := range l.reports {
		n := len(r.Samples)
		next := sort.Search(n, func(i int) bool { return pastCut(r.Samples[i]) })
		if next > 0 {
			count.first += evenPlace(next-1, n, r.inside()) + 1 - r.Slack
		}
		if next < n {
			count.last += evenPlace(next, n, r.inside()) + r.Slack
		} else {
			count.last += r.inside()
		}
	}
	return count
}
