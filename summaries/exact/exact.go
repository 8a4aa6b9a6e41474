// Package exact keeps every value of a stream, and so finds any quantile exactly.
//
// Quantile q of n values lies at rank q(n-1), linear between the two values beside that rank, as in
// NumPy and SQL's percentile_cont. Answers never fall as q rises, and do not depend on the order of
// the values.
//
// New values wait in a short tail, which is then sorted into a run. Runs of like length are merged,
// up to about a million values, so no Add takes long. A run never changes, so clones and merges
// share it. A value takes 8 bytes, and room to grow at most 2 more.
package exact

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/number"
	"github.com/summaryd/summaryd/summaries/stats"
)

const (
	// maxTail bounds what a clone copies and a read sorts.
	maxTail = 1 << 10
	// maxRun bounds the time and memory that one Add can take.
	maxRun = 1 << 20
)

// Sketch holds the values of a stream, with their stats. The zero value is an empty sketch; copy
// one with Clone. Only Add, AddNumbered and UnmarshalBinary change it; the other methods may be
// called concurrently.
type Sketch struct {
	stats stats.Sketch
	runs  [][]float64 // each sorted, not empty, and perhaps shared
	tail  []float64   // unsorted, shorter than maxTail, and never shared
}

// FromValues returns the sketch of the given values, in any order, whose Stats are figures. It
// takes the slice over, even if it fails. The values must be ones that Add takes, and agree with
// the count, minimum and maximum of figures.
func FromValues(figures stats.Sketch, values []float64) (*Sketch, error) {
	for i, v := range values {
		if !number.Valid(v) {
			return nil, fmt.Errorf("at index %d: %w", i, number.Refuse(v))
		}
		values[i] = number.Canonical(v)
	}
	if err := checkAgreement(&figures, values); err != nil {
		return nil, err
	}
	if cap(values)-len(values) > len(values)/4 {
		values = slices.Clone(values)
	}
	s := &Sketch{stats: figures}
	s.adopt(values)
	return s, nil
}

func checkAgreement(figures *stats.Sketch, values []float64) error {
	if n := uint64(len(values)); n != figures.Count() || n != figures.ValueCount() {
		return fmt.Errorf("there are %d values, but the stats are of %d values in %d rows", n, figures.ValueCount(), figures.Count())
	}
	if want, ok := figures.Figures(); ok {
		if low, high := slices.Min(values), slices.Max(values); low != want.Min || high != want.Max {
			return fmt.Errorf("the values run from %v to %v, but the stats from %v to %v", low, high, want.Min, want.Max)
		}
	}
	return nil
}

// adopt takes over values in any order. The tail must be empty.
func (s *Sketch) adopt(values []float64) {
	if len(values) < maxTail {
		s.tail = values
	} else {
		s.runs = appendAsRuns(s.runs, values)
	}
}

// Add takes value v at time at, which only decides the last value in Stats. The value must be
// finite and at most 1e100 in size. An error changes nothing.
func (s *Sketch) Add(v float64, at int64) error { return s.AddNumbered(v, at, 0) }

// AddNumbered is Add with the row's place in its stream, as in stats.Sketch.AddNumbered.
func (s *Sketch) AddNumbered(v float64, at int64, row uint64) error {
	if err := s.stats.AddNumbered(v, 1, at, row); err != nil {
		return err
	}
	if len(s.tail) == cap(s.tail) {
		s.growTail()
	}
	s.tail = append(s.tail, number.Canonical(v))
	if len(s.tail) == maxTail {
		s.sealTail()
	}
	return nil
}

// growTail makes room for a quarter more values. Doubling would cost up to 16 bytes a value.
func (s *Sketch) growTail() {
	size := min(uint64(len(s.tail))+max(s.Count()/4, 4), maxTail)
	s.tail = append(make([]float64, 0, size), s.tail...)
}

// sealTail makes the tail a run, and merges runs as a binary counter carries.
func (s *Sketch) sealTail() {
	run := s.tail
	s.tail = nil
	sortValues(run)
	for last := len(s.runs) - 1; last >= 0 && shouldMerge(len(s.runs[last]), len(run)); last-- {
		run = mergeRuns(s.runs[last], run)
		s.runs = slices.Delete(s.runs, last, last+1)
	}
	s.runs = append(s.runs, run)
}

func shouldMerge(a, b int) bool { return bits.Len(uint(a)) == bits.Len(uint(b)) && a+b <= maxRun }

// Merge returns a new sketch of the rows of all inputs, in the order given. It changes none, and
// copies at most about a thousand values of each.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged := new(Sketch)
	tails := make([][]float64, len(inputs))
	for i, input := range inputs {
		if err := merged.stats.Absorb(&input.stats); err != nil {
			return nil, err
		}
		merged.runs = append(merged.runs, input.runs...)
		tails[i] = input.tail
	}
	merged.adopt(slices.Concat(tails...))
	return merged, nil
}

// Count returns the number of values.
func (s *Sketch) Count() uint64 { return s.stats.Count() }

// Stats returns a copy of the figures of the same rows.
func (s *Sketch) Stats() stats.Sketch { return s.stats }

// MemoryBytes returns the memory that the sketch holds, what it shares included.
func (s *Sketch) MemoryBytes() int {
	values := int(s.Count()) + cap(s.tail) - len(s.tail)
	return int(unsafe.Sizeof(*s)) + cap(s.runs)*int(unsafe.Sizeof(s.tail)) + values*valueBytes
}

// Clone returns an independent copy. It copies at most about a thousand values.
func (s *Sketch) Clone() *Sketch {
	return &Sketch{stats: s.stats, runs: slices.Clone(s.runs), tail: slices.Clone(s.tail)}
}
