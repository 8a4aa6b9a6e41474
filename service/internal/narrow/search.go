// Package narrow finds exact quantiles of values that are spread over peers, without moving them.
//
// A Search names intervals that hold the wanted ranks. Each peer answers with a Survey of its own
// values: counts at the ends, and samples from inside. From those the search takes intervals that
// hold at most 3 in 1,025 of the values that were inside, until a rank falls on an end or the
// samples are all that is left. A repeated value thus ends the search as soon as it is an end.
//
// Samples only steer. An answer always rests on exact counts, which are checked against those of
// the round before.
package narrow

import (
	"fmt"
	"maps"

	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// Search is the coordinator's side: survey what is Open on every peer and Advance, until nothing is.
type Search struct {
	count uint64
	qs    []float64
	peers int // how many reported in the first round; 0 before it
	found map[uint64]float64
	open  []window
}

// A span is the numbers from first to last, both included.
type span struct{ first, last uint64 }

func exactly(n uint64) span { return span{n, n} }

func (s span) holds(n uint64) bool { return n >= s.first && n <= s.last }

func (s span) within(other span) span {
	return span{max(s.first, other.first), min(s.last, other.last)}
}

func (s span) String() string {
	if s.first == s.last {
		return fmt.Sprint(s.first)
	}
	return fmt.Sprintf("%d to %d", s.first, s.last)
}

// A window is an interval to survey.
type window struct {
	Interval
	// wanted has the one or two ranks of each quantile that lies here. The two stay together, or
	// they would often cost two surveys of almost the same values.
	wanted []span
	// What earlier rounds allow for the number of values less than Low, and at most High. Any
	// counts within these put the wanted ranks in the interval.
	belowLow, throughHigh span
}

// NewSearch starts a search for quantiles qs, each from 0 to 1, of count values from least to greatest.
func NewSearch(count uint64, least, greatest float64, qs []float64) *Search {
	s := &Search{count: count, qs: qs}
	if count == 0 {
		return s
	}
	s.found = map[uint64]float64{0: least, count - 1: greatest}
	whole := window{Interval: Interval{Low: least, High: greatest}, throughHigh: exactly(count)}
	for _, q := range qs {
		ranks := ranksBeside(q, count)
		if least == greatest {
			s.found[ranks.first], s.found[ranks.last] = least, least
		}
		if ranks, ok := missing(ranks, s.found); ok {
			whole.wanted = append(whole.wanted, ranks)
		}
	}
	if len(whole.wanted) > 0 {
		s.open = []window{whole}
	}
	return s
}

// ranksBeside returns the ranks that the answer for q will be made from.
func ranksBeside(q float64, count uint64) span {
	ranks := span{first: count}
	exact.Interpolate(q, count, func(rank uint64) float64 {
		ranks = span{min(ranks.first, rank), max(ranks.last, rank)}
		return 0
	})
	return ranks
}

// missing returns those of one or two ranks that have not been found, or false if all have.
func missing(ranks span, found map[uint64]float64) (span, bool) {
	_, hasFirst := found[ranks.first]
	_, hasLast := found[ranks.last]
	switch {
	case hasFirst:
		ranks.first = ranks.last
	case hasLast:
		ranks.last = ranks.first
	}
	return ranks, !hasFirst || !hasLast
}

// Open returns the intervals to survey next, each once. There are none when the search is finished.
func (s *Search) Open() []Interval {
	intervals := make([]Interval, len(s.open))
	for i, w := range s.open {
		intervals[i] = w.Interval
	}
	return intervals
}

// Advance takes, for each open interval, every peer's report in any order. The same peers must
// report in every round, on the same values. An error changes nothing.
func (s *Search) Advance(reports [][]Report) error {
	if len(reports) != len(s.open) {
		return fmt.Errorf("there are reports on %d intervals, but %d are open", len(reports), len(s.open))
	}
	next := round{Search{count: s.count, qs: s.qs, peers: s.peers, found: maps.Clone(s.found)}, map[Interval]int{}}
	for i, w := range s.open {
		if err := next.take(w, reports[i]); err != nil {
			return fmt.Errorf("from %v to %v: %w", w.Low, w.High, err)
		}
	}
	*s = next.Search
	return nil
}

// Estimates returns what exact.Sketch.Quantiles would for all the values. It returns nil if there
// are no values, or the search is not finished.
func (s *Search) Estimates() []quantile.Estimate {
	if s.count == 0 || len(s.open) > 0 {
		return nil
	}
	estimates := make([]quantile.Estimate, len(s.qs))
	for i, q := range s.qs {
		estimates[i] = exact.Interpolate(q, s.count, func(rank uint64) float64 { return s.found[rank] })
	}
	return estimates
}

// A round gathers what a search will know once it has advanced.
type round struct {
	Search
	places map[Interval]int // in open
}

func (r *round) take(w window, reports []Report) error {
	if r.peers == 0 {
		r.peers = len(reports)
	}
	if len(reports) != r.peers {
		return fmt.Errorf("%d peers reported, but %d did before", len(reports), r.peers)
	}
	total, err := addUp(w, reports, r.count)
	if err != nil {
		return err
	}
	ladder := newLadder(w.Interval, total, reports)
	for _, ranks := range w.wanted {
		for _, rank := range [...]uint64{ranks.first, ranks.last} {
			if v, ok := ladder.at(rank); ok {
				r.found[rank] = v
			}
		}
		if ranks, ok := missing(ranks, r.found); ok {
			r.keepOpen(ladder.around(ranks))
		}
	}
	return nil
}

func (r *round) keepOpen(w window) {
	if place, ok := r.places[w.Interval]; ok {
		same := &r.open[place]
		same.wanted = append(same.wanted, w.wanted...)
		same.belowLow, same.throughHigh = same.belowLow.within(w.belowLow), same.throughHigh.within(w.throughHigh)
		return
	}
	r.places[w.Interval] = len(r.open)
	r.open = append(r.open, w)
}
