package exact

import (
	"math"
	"slices"
	"sort"

	"github.com/summaryd/summaryd/summaries/internal/number"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// Quantiles returns the answer for each of qs, in the order given, or nil for an empty sketch. Low
// and High are the two values beside its rank. Each q must be from 0 to 1.
func (s *Sketch) Quantiles(qs []float64) ([]quantile.Estimate, error) {
	if err := number.CheckQuantiles(qs); err != nil || s.Count() == 0 {
		return nil, err
	}
	ranks := make([]uint64, 0, 2*len(qs))
	for _, q := range qs {
		below, above, _ := locate(q, s.Count())
		ranks = append(ranks, below, above)
	}
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)
	values := appendRanked(nil, appendAsRuns(slices.Clip(s.runs), slices.Clone(s.tail)), 0, ranks)

	estimates := make([]quantile.Estimate, len(qs))
	for i, q := range qs {
		estimates[i] = Interpolate(q, s.Count(), func(rank uint64) float64 {
			place, _ := slices.BinarySearch(ranks, rank)
			return values[place]
		})
	}
	return estimates, nil
}

// Interpolate returns quantile q of count values that are kept elsewhere, to the bit as Quantiles
// would. The function at gives the value of a rank, counted from 0 in rising order. The count must
// be above 0, and q from 0 to 1.
func Interpolate(q float64, count uint64, at func(rank uint64) float64) quantile.Estimate {
	below, above, fraction := locate(q, count)
	low, high := at(below), at(above)
	value := min(low+float64((high-low)*fraction), high)
	return quantile.Estimate{Quantile: number.Canonical(q), Value: value, Low: low, High: high}
}

// locate returns the ranks beside quantile q, and how far it lies from the one to the other. Here
// and in Interpolate, a conversion forbids a fused multiply-add, which only some processors would use.
func locate(q float64, count uint64) (below, above uint64, fraction float64) {
	rank := float64(q * float64(count-1))
	return min(uint64(rank), count-1), min(uint64(math.Ceil(rank)), count-1), rank - math.Floor(rank)
}

// sortsPerSearch is about how many values can be sorted in the time that it takes to search a run.
const sortsPerSearch = 16

// appendRanked appends the values of some rising ranks, given that the least value of runs has rank
// first. It halves the range of keys, so it goes at most 64 deep whatever the values are.
func appendRanked(values []float64, runs [][]float64, first uint64, ranks []uint64) []float64 {
	if len(ranks) == 0 {
		return values
	}
	count, low, high := measure(runs)
	switch {
	case low == high:
		return append(values, slices.Repeat([]float64{low}, len(ranks))...)
	case len(runs) == 1:
		return appendAt(values, runs[0], first, ranks)
	case count <= min(sortsPerSearch*uint64(len(runs))*uint64(len(ranks)), maxRun):
		all := slices.Concat(runs...)
		sortValues(all)
		return appendAt(values, all, first, ranks)
	}
	lower, upper, lowerCount := split(runs, key(low)+(key(high)-key(low))/2)
	n, _ := slices.BinarySearch(ranks, first+lowerCount)
	values = appendRanked(values, lower, first, ranks[:n])
	return appendRanked(values, upper, first+lowerCount, ranks[n:])
}

func appendAt(values, run []float64, first uint64, ranks []uint64) []float64 {
	for _, rank := range ranks {
		values = append(values, run[rank-first])
	}
	return values
}

func measure(runs [][]float64) (count uint64, low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, run := range runs {
		count, low, high = count+uint64(len(run)), min(low, run[0]), max(high, run[len(run)-1])
	}
	return count, low, high
}

// split cuts each run after the values whose keys are at most pivot, and drops empty parts.
func split(runs [][]float64, pivot uint64) (lower, upper [][]float64, lowerCount uint64) {
	lower, upper = make([][]float64, 0, len(runs)), make([][]float64, 0, len(runs))
	for _, run := range runs {
		n := sort.Search(len(run), func(i int) bool { return key(run[i]) > pivot })
		if n > 0 {
			lower = append(lower, run[:n])
		}
		if n < len(run) {
			upper = append(upper, run[n:])
		}
		lowerCount += uint64(n)
	}
	return lower, upper, lowerCount
}
