package exact

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

const (
	signBit = 1 << 63
	// A pass of the radix sort deals values into at most 2^digitBits piles.
	digitBits = 11
	// A pile of up to smallPile values is left to insertion.
	smallPile = 24
)

// key maps values to integers in the same order.
func key(v float64) uint64 {
	b := math.Float64bits(v)
	return b ^ (uint64(int64(b)>>63) | signBit)
}

// appendAsRuns sorts values in place, a run at a time, and appends those runs.
func appendAsRuns(runs [][]float64, values []float64) [][]float64 {
	for run := range slices.Chunk(values, maxRun) {
		sortValues(run)
		runs = append(runs, run)
	}
	return runs
}

var scratchPool = sync.Pool{New: func() any { return new([]float64) }}

// sortValues is a radix sort, leading digit first.
func sortValues(values []float64) {
	if len(values) > smallPile {
		scratch := scratchPool.Get().(*[]float64)
		*scratch = slices.Grow(*scratch, len(values))
		deal(values, (*scratch)[:len(values)])
		scratchPool.Put(scratch)
	}
	insertionSort(values)
}

// deal orders values, except within small piles. The digit spans only the range that the values
// fill, so a pass or two is usually enough.
func deal(values, scratch []float64) {
	if slices.IsSorted(values) {
		return
	}
	low, high := slices.Min(values), slices.Max(values)
	base, width := key(low), key(high)-key(low)
	shift := uint(max(bits.Len64(width)-min(bits.Len(uint(len(values))), digitBits), 0)) % 64

	var all [1 << digitBits]uint32
	places := all[:width>>shift+1]
	for _, v := range values {
		places[(key(v)-base)>>shift]++
	}
	var start, largest uint32
	for pile, size := range places {
		places[pile], start, largest = start, start+size, max(largest, size)
	}
	copy(scratch, values)
	for _, v := range scratch[:len(values)] {
		place := &places[(key(v)-base)>>shift]
		values[*place] = v
		*place++
	}
	if largest <= smallPile {
		return
	}
	start = 0
	for _, end := range places {
		if end-start > smallPile {
			deal(values[start:end], scratch)
		}
		start = end
	}
}

func insertionSort(values []float64) {
	for i, v := range values {
		for ; i > 0 && values[i-1] > v; i-- {
			values[i] = values[i-1]
		}
		values[i] = v
	}
}

// mergeRuns returns a new run of the values of two. It does not branch on a comparison, which would
// be mispredicted half the time, and works from both ends so that the processor has two things to do.
func mergeRuns(a, b []float64) []float64 {
	merged := make([]float64, len(a)+len(b))
	firstA, firstB, lastA, lastB := 0, 0, len(a)-1, len(b)-1
	for firstA < lastA && firstB < lastB {
		x, y := a[firstA], b[firstB]
		merged[firstA+firstB] = min(x, y)
		fromA := oneIf(x <= y)
		firstA, firstB = firstA+fromA, firstB+1-fromA

		x, y = a[lastA], b[lastB]
		merged[lastA+lastB+1] = max(x, y)
		fromA = oneIf(x > y)
		lastA, lastB = lastA-fromA, lastB-1+fromA
	}
	// One of the two has at most one value left.
	a, b = a[firstA:lastA+1], b[firstB:lastB+1]
	if len(a) < len(b) {
		a, b = b, a
	}
	insertionSort(append(append(merged[firstA+firstB:][:0], a...), b...))
	return merged
}

// MergeRuns returns the values of one or more sorted runs, sorted. A single run is returned as it is.
func MergeRuns(runs [][]float64) []float64 {
	if len(runs) == 1 {
		return runs[0]
	}
	return mergeRuns(MergeRuns(runs[:len(runs)/2]), MergeRuns(runs[len(runs)/2:]))
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
