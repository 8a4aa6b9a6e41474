package narrow

import (
	"sort"

	"github.com/summaryd/summaryd/summaries/exact"
)

// maxSamples is the most values that a report carries.
const maxSamples = 1024

// Interval is the values from Low to High, both included. Low is at most High.
type Interval struct{ Low, High float64 }

// Report says how one peer's values lie about an interval.
type Report struct {
	// How many values are less than each end, and how many equal it.
	BelowLow, AtLow, BelowHigh, AtHigh uint64
	// Samples are 1,024 evenly spaced values of those strictly inside, or all if they are fewer.
	Samples []float64
	// Slack is how far a sample's rank may be from its even place.
	Slack uint64
}

// inside counts the values strictly inside the interval.
func (r *Report) inside() uint64 { return r.BelowHigh - min(r.BelowLow+r.AtLow, r.BelowHigh) }

// evenPlace returns the rank, among count values, that sample i of n stands for. It is i if all
// values are samples. The product is taken in two parts so that it cannot overflow.
func evenPlace(i, n int, count uint64) uint64 {
	nth, gaps := uint64(i+1), uint64(n+1)
	return (count+1)/gaps*nth + (count+1)%gaps*nth/gaps - 1
}

// Survey reports on the values of some sorted runs. It reads about 2,000 values a run, however
// long the runs are, and changes none.
func Survey(runs [][]float64, in Interval) Report {
	var (
		report Report
		inside [][]float64
	)
	for _, run := range runs {
		lowStart, lowEnd := equalRange(run, in.Low)
		highStart, highEnd := equalRange(run, in.High)
		report.BelowLow += uint64(lowStart)
		report.AtLow += uint64(lowEnd - lowStart)
		report.BelowHigh += uint64(highStart)
		report.AtHigh += uint64(highEnd - highStart)
		if lowEnd < highStart {
			inside = append(inside, run[lowEnd:highStart])
		}
	}
	if len(inside) > 0 {
		report.Samples, report.Slack = sample(inside, report.inside())
	}
	return report
}

func equalRange(run []float64, v float64) (start, end int) {
	return sort.SearchFloat64s(run, v), sort.Search(len(run), func(i int) bool { return run[i] > v })
}

// sample picks the last of every stride values of each run, and takes the samples from the picks.
//
// Pick t in sorted order has t whole strides below it, and of each run up to stride-1 values more.
// So its rank is from t*stride to t*stride + spread. The stride keeps the spread to half the gap
// between samples, at which a round still leaves at most 3 values in 1,025.
func sample(runs [][]float64, count uint64) (samples []float64, slack uint64) {
	stride := 1 + count/(2*(maxSamples+1)*uint64(len(runs)))
	thinned := make([][]float64, len(runs))
	for i, run := range runs {
		thinned[i] = thin(run, int(stride))
	}
	picks := exact.MergeRuns(thinned)

	spread := uint64(len(runs)) * (stride - 1)
	samples = make([]float64, min(count, maxSamples))
	for i := range samples {
		samples[i] = picks[(evenPlace(i, len(samples), count)-spread/2)/stride]
	}
	return samples, spread - spread/2
}

func thin(run []float64, stride int) []float64 {
	if stride == 1 {
		return run
	}
	picks := make([]float64, len(run)/stride)
	for i := range picks {
		picks[i] = run[(i+1)*stride-1]
	}
	return picks
}
