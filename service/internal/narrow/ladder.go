package narrow

import (
	"cmp"
	"slices"
	"sort"
)

// A ladder is an interval's lower end, all peers' samples in rising order, and its upper end.
type ladder []mark

// A mark is a value, with bounds on where it lies among the values of all peers.
type mark struct {
	value float64
	// mostBelow is the most values that can be less, and leastThrough the fewest that can be less or equal.
	mostBelow, leastThrough uint64
}

func newLadder(in Interval, total Report, reports []Report) ladder {
	size := 2
	for _, r := range reports {
		size += len(r.Samples)
	}
	marks := make(ladder, 1, size)
	firstInside := total.BelowLow + total.AtLow
	marks[0] = mark{value: in.Low, mostBelow: total.BelowLow, leastThrough: firstInside}

	// Until the sums below, a sample's mark holds only what passing it adds to each bound.
	most, least := firstInside, firstInside
	for _, r := range reports {
		most += r.mostBefore(0)
		for i, v := range r.Samples {
			marks = append(marks, mark{
				value: v, mostBelow: r.mostBefore(i+1) - r.mostBefore(i), leastThrough: r.leastAmong(i+1) - r.leastAmong(i),
			})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.value, b.value) })
	for i := 1; i < len(marks); i++ {
		m := &marks[i]
		least += m.leastThrough
		m.leastThrough, m.mostBelow, most = least, most, most+m.mostBelow
	}
	return append(marks, mark{value: in.High, mostBelow: total.BelowHigh, leastThrough: total.BelowHigh + total.AtHigh})
}

// mostBefore is the most values inside that can be less than sample i; past the samples, all.
func (r *Report) mostBefore(i int) uint64 {
	if i == len(r.Samples) {
		return r.inside()
	}
	return evenPlace(i, len(r.Samples), r.inside()) + r.Slack
}

// leastAmong is the fewest values inside that can be at most the last of the first n samples.
func (r *Report) leastAmong(n int) uint64 {
	if n == 0 {
		return 0
	}
	return evenPlace(n-1, len(r.Samples), r.inside()) + 1 - r.Slack
}

// around returns the narrowest window that is sure to hold some ranks, which lie strictly inside
// the ladder's interval.
func (l ladder) around(ranks span) window {
	low := l[sort.Search(len(l), func(i int) bool { return l[i].mostBelow > ranks.first })-1]
	high := l[sort.Search(len(l), func(i int) bool { return l[i].leastThrough > ranks.last })]

	// All values up to the mark before low's value are below it, and likewise above high.
	belowLow, throughHigh := span{l[0].mostBelow, low.mostBelow}, span{high.leastThrough, l[len(l)-1].leastThrough}
	if i := sort.Search(len(l), func(i int) bool { return l[i].value >= low.value }); i > 0 {
		belowLow.first = l[i-1].leastThrough
	}
	if i := sort.Search(len(l), func(i int) bool { return l[i].value > high.value }); i < len(l) {
		throughHigh.last = l[i].mostBelow
	}
	return window{Interval: Interval{Low: low.value, High: high.value}, wanted: []span{ranks}, belowLow: belowLow, throughHigh: throughHigh}
}
