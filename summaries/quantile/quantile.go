// Package quantile estimates any quantile of a stream of weighted values with DDSketch (Masson, Rim
// and Lee, 2019), which counts values in bins whose widths grow geometrically.
//
// Quantile q of n values lies at rank q(n-1), linear between the two values beside that rank. The
// sketch finds each of those two to within its relative accuracy, so the answer has that accuracy
// too unless they differ in sign. Low and High always enclose both. Answers never fall as q rises,
// stay within the minimum and maximum, and are exact at 0 and 1. None of this depends on chance or
// on the order of the values, and merging loses nothing.
//
// Memory grows with the number of bins in use, about 120 for each factor of ten that the values
// fill at the default accuracy. Bins are never collapsed.
package quantile

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/stats"
)

// MaxWeight is the largest total weight of a sketch. Up to it, every rank is a float64.
const MaxWeight = 1<<53 - 1

const (
	minAccuracy = 1e-5
	maxAccuracy = 0.5
)

var errFull = errors.New("the total weight would reach the limit of 2^53; start a new summary")

// Options are fixed when a sketch is made.
type Options struct {
	// Accuracy is the largest relative error of an answer, from 0.00001 to 0.5.
	Accuracy float64
}

// DefaultOptions returns an accuracy of 0.01.
func DefaultOptions() Options { return Options{Accuracy: 0.01} }

// Validate returns an error for an option that is out of range.
func (o Options) Validate() error {
	if o.Accuracy >= minAccuracy && o.Accuracy <= maxAccuracy {
		return nil
	}
	return fmt.Errorf("accuracy %v is out of range; use a number from %.5f to %g", o.Accuracy, minAccuracy, maxAccuracy)
}

// Sketch is a DDSketch with exact stats beside it. Make one with New or UnmarshalBinary.
// Only the Add functions, AbsorbBinary and UnmarshalBinary change it; the other methods may be called concurrently.
type Sketch struct {
	options Options
	scale   scale
	bins    table // their weights add up to stats.Count
	stats   stats.Sketch
}

// New returns an empty sketch.
func New(options Options) (*Sketch, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	scale, err := newScale(options.Accuracy)
	if err != nil {
		return nil, err
	}
	return &Sketch{options: options, scale: scale}, nil
}

// Add takes weight rows of value v at time at, which only decides the last value in Stats. The
// value must be finite and at most 1e100 in size, and the total weight at most MaxWeight. An error
// or a weight of 0 changes nothing.
func (s *Sketch) Add(v float64, weight uint64, at int64) error {
	return s.AddNumbered(v, weight, at, 0)
}

// AddNumbered is Add with the row's place in its stream, as in stats.Sketch.AddNumbered.
func (s *Sketch) AddNumbered(v float64, weight uint64, at int64, row uint64) error {
	if err := s.addStats(v, weight, at, row); err != nil || weight == 0 {
		return err
	}
	s.bins.add(s.scale.key(v), weight)
	return nil
}

func (s *Sketch) addStats(v float64, weight uint64, at int64, row uint64) error {
	if weight > MaxWeight-s.Count() {
		return errFull
	}
	return s.stats.AddNumbered(v, weight, at, row)
}

// Row is the arguments of one AddNumbered.
type Row struct {
	Value  float64
	Weight uint64
	At     int64
	Number uint64
}

// AddRows is AddNumbered for each row in turn, up to the first that is refused. It takes each step for
// many rows at once, so that the processor need not wait for one after the other.
func (s *Sketch) AddRows(rows []Row) (err error) {
	var keys [32]int32
	for len(rows) > 0 && err == nil {
		some := rows[:min(len(rows), len(keys))]
		rows = rows[len(some):]
		for i := range some {
			keys[i] = s.scale.key(some[i].Value)
		}
		for i := range some {
			r := &some[i]
			if err = s.addStats(r.Value, r.Weight, r.At, r.Number); err != nil {
				some = some[:i]
				break
			}
		}
		for i := range some {
			if weight := some[i].Weight; !s.bins.addDense(keys[i], weight) && weight > 0 {
				s.bins.addRest(keys[i], weight)
			}
		}
	}
	return err
}

// Merge returns a new sketch of the rows of all inputs, in the order given. It takes one input or
// more, with equal options, and changes none.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	if len(inputs) == 0 {
		return nil, errors.New("merge needs at least one sketch")
	}
	merged := new(*inputs[0])
	merged.bins = merged.bins.cloneCovering(&inputs[len(inputs)-1].bins)
	for _, input := range inputs[1:] {
		if err := merged.absorb(input); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (s *Sketch) absorb(other *Sketch) error {
	if err := s.checkMerge(other); err != nil {
		return err
	}
	s.bins.absorb(&other.bins)
	return s.stats.Absorb(&other.stats)
}

func (s *Sketch) checkMerge(other *Sketch) error {
	if s.options != other.options {
		return fmt.Errorf("cannot merge accuracy %v with %v; the options must be equal",
			s.options.Accuracy, other.options.Accuracy)
	}
	if other.Count() > MaxWeight-s.Count() {
		return errFull
	}
	return nil
}

// Options returns the options that the sketch was made with.
func (s *Sketch) Options() Options { return s.options }

// Count returns the total weight.
func (s *Sketch) Count() uint64 { return s.stats.Count() }

// Stats returns a copy of the exact figures of the same rows.
func (s *Sketch) Stats() stats.Sketch { return s.stats }

// MemoryBytes returns the memory that the sketch holds.
func (s *Sketch) MemoryBytes() int {
	return int(unsafe.Sizeof(*s)) + s.bins.heapBytes()
}

// Clone returns an independent copy.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	clone.bins = s.bins.cloneCovering(&s.bins)
	return &clone
}
