package exact

import (
	"iter"
	"slices"
	"sort"
)

const (
	// Sorting a run shorter than shortRun into others costs less than a reader spends on one more run.
	shortRun = 1 << 13
	// Values takes at most stretch values from each run at a time.
	stretch = 1 << 10
)

// Runs returns every value, in sorted runs. They stay valid whatever happens to the sketch, and
// must not be changed. Long runs are shared; short ones are copied and sorted together, so that the
// runs are few even after a merge of many small sketches.
func (s *Sketch) Runs() [][]float64 {
	var long [][]float64
	short := [][]float64{s.tail}
	for _, run := range s.runs {
		if len(run) < shortRun {
			short = append(short, run)
		} else {
			long = append(long, run)
		}
	}
	return appendAsRuns(long, slices.Concat(short...))
}

// Values returns every value, in rising order.
func (s *Sketch) Values() iter.Seq[float64] {
	return func(yield func(float64) bool) {
		var batch []float64
		for runs := s.Runs(); len(runs) > 0; {
			batch, runs = takeLeast(batch[:0], runs)
			for _, v := range batch {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// takeLeast moves some of the least values of runs to batch, sorted, and returns the runs left.
func takeLeast(batch []float64, runs [][]float64) (sorted []float64, left [][]float64) {
	bound := runs[0][len(runs[0])-1]
	for _, run := range runs {
		bound = min(bound, run[min(len(run), stretch)-1])
	}
	left = runs[:0]
	for _, run := range runs {
		n := sort.Search(min(len(run), stretch), func(i int) bool { return run[i] > bound })
		batch = append(batch, run[:n]...)
		if n < len(run) {
			left = append(left, run[n:])
		}
	}
	sortValues(batch)
	return batch, left
}
