// Package median follows the median of a stream in constant space, by stochastic averaging: each
// value moves the estimate one fixed step towards itself.
//
// The estimate promises nothing. It depends on the order of the values, and it is near their median
// only after enough steps of a size that suits their scale. For an answer with a bound use package
// quantile; for the true median, package exact.
package median

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

const maxCount = math.MaxInt64

var errFull = errors.New("the count would reach the limit of 2^63; start a new summary")

// Options are fixed when a sketch is made.
type Options struct {
	// LearningRate is the size of a step, in the unit of the values: above 0, and at most 1e100.
	LearningRate float64
}

// DefaultOptions returns a learning rate of 0.7.
func DefaultOptions() Options { return Options{LearningRate: 0.7} }

// Validate returns an error for an option that is out of range.
func (o Options) Validate() error {
	if o.LearningRate > 0 && o.LearningRate <= number.Max {
		return nil
	}
	return fmt.Errorf("learning rate %v is out of range; use a number above 0 and at most %g", o.LearningRate, number.Max)
}

// Sketch is a running estimate of the median. Make one with New or UnmarshalBinary.
// Only Add and UnmarshalBinary change it; the other methods may be called concurrently.
type Sketch struct {
	options           Options
	count, up, down   uint64
	estimate, current float64
}

// Result is the answer of a sketch that has values.
type Result struct {
	// Estimate is the running estimate of the median.
	Estimate float64
	// Current is the last value seen.
	Current float64
	// Balance is (steps up + 1) / (steps down + 1). Far from 1, the estimate has not settled.
	Balance float64
}

// New returns an empty sketch.
func New(options Options) (*Sketch, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Sketch{options: options}, nil
}

// Add takes one value, which must be finite and at most 1e100 in size. An error changes nothing.
func (s *Sketch) Add(v float64) error {
	if !number.Valid(v) {
		return number.Refuse(v)
	}
	if s.count == maxCount {
		return errFull
	}
	v = number.Canonical(v)
	switch {
	case s.count == 0:
		s.estimate = v
	case v > s.estimate:
		s.estimate += s.options.LearningRate
		s.up++
	case v < s.estimate:
		s.estimate -= s.options.LearningRate
		s.down++
	}
	s.current = v
	s.count++
	return nil
}

// Result returns the answer, or false for an empty sketch.
func (s *Sketch) Result() (Result, bool) {
	if s.count == 0 {
		return Result{}, false
	}
	return Result{Estimate: s.estimate, Current: s.current, Balance: float64(s.up+1) / float64(s.down+1)}, true
}

// Options returns the options that the sketch was made with.
func (s *Sketch) Options() Options { return s.options }

// Count returns the number of values seen.
func (s *Sketch) Count() uint64 { return s.count }

// MemoryBytes returns the memory that the sketch holds.
func (s *Sketch) MemoryBytes() int { return int(unsafe.Sizeof(*s)) }

// Clone returns an independent copy.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	return &clone
}

// Merge returns a new sketch with the count-weighted mean of the estimates, the sum of the steps,
// and the current value of the last input that has one. It takes one input or more, with equal
// options, and changes none.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	if len(inputs) == 0 {
		return nil, errors.New("merge needs at least one sketch")
	}
	merged := inputs[0].Clone()
	for _, input := range inputs[1:] {
		if err := merged.absorb(input); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (s *Sketch) absorb(other *Sketch) error {
	switch {
	case s.options != other.options:
		return fmt.Errorf("cannot merge learning rate %v with %v; the options must be equal",
			s.options.LearningRate, other.options.LearningRate)
	case other.count > maxCount-s.count:
		return errFull
	case other.count == 0:
		return nil
	}
	total := s.count + other.count
	a, b := s.estimate, other.estimate
	// The conversions forbid fused multiply-adds, which round differently between processors.
	mean := float64(a*(float64(s.count)/float64(total))) + float64(b*(float64(other.count)/float64(total)))
	s.estimate = number.Canonical(number.Clamp(mean, min(a, b), max(a, b)))
	s.current = other.current
	s.count = total
	s.up += other.up
	s.down += other.down
	return nil
}
