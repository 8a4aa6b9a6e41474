package quantile

import (
	"math"
	"sort"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// Estimate is the answer for one quantile. Low and High enclose Value, the true quantile, and the
// two true values beside its rank.
type Estimate struct {
	Quantile, Value, Low, High float64
}

// Quantiles returns an estimate for each of qs, in the order given, or nil for an empty sketch.
// Each q must be from 0 to 1. A call sorts the bins once, so ask for all quantiles together.
func (s *Sketch) Quantiles(qs []float64) ([]Estimate, error) {
	if err := number.CheckQuantiles(qs); err != nil || s.Count() == 0 {
		return nil, err
	}
	ranking := s.ranking()
	estimates := make([]Estimate, len(qs))
	for i, q := range qs {
		estimates[i] = ranking.estimate(number.Canonical(q))
	}
	return estimates, nil
}

// A ranking finds the values of a sketch that is not empty by their rank, counted from 0.
type ranking struct {
	scale    *scale
	running  []bin // sorted, each weight including those before it
	lastRank uint64
	min, max float64
}

func (s *Sketch) ranking() ranking {
	running := s.bins.sorted()
	for i := 1; i < len(running); i++ {
		running[i].weight += running[i-1].weight
	}
	figures, _ := s.stats.Figures()
	return ranking{scale: &s.scale, running: running, lastRank: s.Count() - 1, min: figures.Min, max: figures.Max}
}

func (r *ranking) estimate(q float64) Estimate {
	// The conversions forbid fused multiply-adds, which round differently between processors.
	rank := float64(q * float64(r.lastRank))
	below, above := r.at(uint64(rank)), r.at(uint64(math.Ceil(rank)))
	value := below.middle + float64((above.middle-below.middle)*(rank-math.Floor(rank)))
	return Estimate{
		Quantile: q,
		Value:    number.Canonical(min(value, above.middle)),
		Low:      number.Canonical(below.low),
		High:     number.Canonical(above.high),
	}
}

func (r *ranking) at(rank uint64) span {
	switch rank {
	case 0:
		return span{low: r.min, middle: r.min, high: r.min}
	case r.lastRank:
		return span{low: r.max, middle: r.max, high: r.max}
	}
	i := sort.Search(len(r.running), func(i int) bool { return r.running[i].weight > rank })
	whole := r.scale.span(r.running[i].key)
	return span{
		low:    number.Clamp(whole.low, r.min, r.max),
		middle: number.Clamp(whole.middle, r.min, r.max),
		high:   number.Clamp(whole.high, r.min, r.max),
	}
}
