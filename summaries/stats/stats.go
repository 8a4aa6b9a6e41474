// Package stats keeps the count, sum, minimum, maximum, mean, variance and last value of a stream
// of weighted rows, in constant space.
//
// Every figure is exact to rounding. The sum is compensated, so small values survive beside large
// ones. The variance is updated and merged by the formula of Chan, Golub and LeVeque, on distances
// from the first value, so it does not cancel when the values lie close together and far from 0.
package stats

import (
	"errors"
	"math"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

const maxWeight = math.MaxInt64

var errFull = errors.New("the total weight would reach the limit of 2^63; start a new summary")

// Sketch holds the figures of a stream. The zero value is an empty sketch, and assignment makes an
// independent copy. Only Absorb, UnmarshalBinary and the Add methods change it; the other methods
// may be called concurrently.
type Sketch struct {
	count  uint64 // all weight
	valued uint64 // the weight that had values; while it is 0, so is every field below

	sum, sumError float64 // sumError is what rounding has taken from sum
	min, max      float64
	pivot         float64 // the first value
	offset        float64 // the mean less the pivot
	squares       float64 // the weighted sum of squared distances from the mean
	last          float64
	lastAt        int64
	lastRow       uint64 // the number of the last value's row, or 0
}

// Figures describe the rows that had values.
type Figures struct {
	// Variance is that of the population. Last is the value with the latest time, ties going to
	// the later row.
	Sum, Min, Max, Mean, Variance, Last float64
	// LastAt is the time of Last.
	LastAt int64
}

// Add takes weight rows of value v at time at, in any unit. The value must be finite and at most
// 1e100 in size, and the total weight must stay under 2^63. An error or a weight of 0 changes nothing.
func (s *Sketch) Add(v float64, weight uint64, at int64) error {
	return s.AddNumbered(v, weight, at, 0)
}

// AddNumbered is Add for a stream that is split over several sketches. The row is its place in the
// whole stream, from 1. When they merge, it decides between last values of equal time.
func (s *Sketch) AddNumbered(v float64, weight uint64, at int64, row uint64) error {
	switch {
	case !number.Valid(v):
		return number.Refuse(v)
	case weight > maxWeight-s.count:
		return errFull
	case weight == 0:
		return nil
	}
	v = number.Canonical(v)
	if s.valued == 0 {
		s.min, s.max, s.pivot, s.lastAt = v, v, v, at
	}
	if v < s.min {
		s.min = v
	}
	if v > s.max {
		s.max = v
	}
	if at >= s.lastAt {
		s.last, s.lastAt, s.lastRow = v, at, row
	}
	s.addToSum(multiply(v, weight))
	s.addToMoments(v-s.pivot-s.offset, weight)
	s.count += weight
	return nil
}

// AddRows takes n rows that carry no value. They change only Count.
func (s *Sketch) AddRows(n uint64) error {
	if n > maxWeight-s.count {
		return errFull
	}
	s.count += n
	return nil
}

// Absorb merges other into s, as if its rows came after those of s. An error changes nothing.
func (s *Sketch) Absorb(other *Sketch) error {
	if other.count > maxWeight-s.count {
		return errFull
	}
	count := s.count + other.count
	if s.valued == 0 {
		*s = *other
	} else if other.valued > 0 {
		s.absorbValues(*other)
	}
	s.count = count
	return nil
}

func (s *Sketch) absorbValues(other Sketch) {
	s.min = min(s.min, other.min)
	s.max = max(s.max, other.max)
	if other.lastAt > s.lastAt || other.lastAt == s.lastAt && other.lastRow >= s.lastRow {
		s.last, s.lastAt, s.lastRow = other.last, other.lastAt, other.lastRow
	}
	s.addToSum(other.sum, other.sumError)
	s.addToMoments((other.pivot-s.pivot)+(other.offset-s.offset), other.valued)
	s.squares += other.squares
}

// multiply returns v times weight, and what rounding took from that product.
//
// Here and below, a float64 conversion around a product forbids a fused multiply-add, which only
// some processors would use and which rounds differently.
func multiply(v float64, weight uint64) (product, lost float64) {
	if weight == 1 {
		return v, 0
	}
	product = float64(v * float64(weight))
	return product, math.FMA(v, float64(weight), -product)
}

// addToSum is Knuth's two-sum, which finds the rounding error whichever term is larger.
func (s *Sketch) addToSum(term, termError float64) {
	sum := s.sum + term
	taken := sum - s.sum
	s.sumError += (s.sum - (sum - taken)) + (term - taken) + termError
	s.sum = sum
}

// addToMoments takes weight whose mean lies delta above the present mean.
func (s *Sketch) addToMoments(delta float64, weight uint64) {
	before := float64(int64(s.valued))
	s.valued += weight
	step := float64(delta * (float64(int64(weight)) / float64(int64(s.valued))))
	s.offset += step
	s.squares += float64(delta * step * before)
}

// Merge returns a new sketch of the rows of all inputs, in the order given. It changes none.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged := new(Sketch)
	for _, input := range inputs {
		if err := merged.Absorb(input); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// Figures returns the figures, or false when no row had a value.
func (s *Sketch) Figures() (Figures, bool) {
	if s.valued == 0 {
		return Figures{}, false
	}
	n := float64(s.valued)
	sum := s.sum + s.sumError
	return Figures{
		Sum:      sum,
		Min:      s.min,
		Max:      s.max,
		Mean:     number.Canonical(number.Clamp(sum/n, s.min, s.max)),
		Variance: s.squares / n,
		Last:     s.last,
		LastAt:   s.lastAt,
	}, true
}

// Count returns the total weight.
func (s *Sketch) Count() uint64 { return s.count }

// ValueCount returns the weight of the rows that had values.
func (s *Sketch) ValueCount() uint64 { return s.valued }

// MemoryBytes returns the memory that the sketch holds.
func (s *Sketch) MemoryBytes() int { return int(unsafe.Sizeof(*s)) }

// Clone returns an independent copy.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	return &clone
}
