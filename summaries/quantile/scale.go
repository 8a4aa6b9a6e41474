package quantile

import (
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch/mapping"
)

const (
	// slack widens each bin by a relative amount. Rounding in the logarithm can put a value up to
	// about 1e-12 beyond its bin's edge, and not on the same side on every processor.
	slack = 1e-11

	// keyBias lifts the index of the smallest value above 0, even at the finest accuracy.
	keyBias = 1 << 29
	// keyLimit is above the size of every key.
	keyLimit = 2 * keyBias

	smallestNormal = 0x1p-1022
)

// A scale maps values to the keys of bins. Keys sort as their values do: 0 holds only zero, and
// -k is the mirror image of k.
type scale struct {
	mapping mapping.LogarithmicMapping
}

func newScale(accuracy float64) (scale, error) {
	// Slightly finer bins keep the promised accuracy after they are widened.
	m, err := mapping.NewLogarithmicMapping(accuracy - 4*slack)
	if err != nil {
		return scale{}, fmt.Errorf("accuracy %v: %w", accuracy, err)
	}
	return scale{mapping: *m}, nil
}

func (s *scale) key(v float64) int32 {
	size := math.Abs(v)
	var index int
	switch {
	case size >= smallestNormal:
		index = s.mapping.Index(size)
	case size == 0:
		return 0
	default:
		bins, factor := s.lift()
		index = s.mapping.Index(size*factor) - bins
	}
	key := int32(index + keyBias)
	if v < 0 {
		return -key
	}
	return key
}

// lift returns a whole number of bins, and the factor that they span, which takes any denormal
// number into the normal range. The mapping is only right within that range.
func (s *scale) lift() (bins int, factor float64) {
	bins = s.mapping.Index(0x1p64)
	return bins, s.mapping.LowerBound(bins)
}

// A span encloses some values. Its middle is within the accuracy of each.
type span struct{ low, middle, high float64 }

// span returns the span of every value that has the key.
func (s *scale) span(key int32) span {
	if key == 0 {
		return span{}
	}
	if key < 0 {
		mirror := s.span(-key)
		return span{low: -mirror.high, middle: -mirror.middle, high: -mirror.low}
	}
	index, factor := int(key)-keyBias, 1.0
	if s.mapping.LowerBound(index) < smallestNormal {
		var bins int
		bins, factor = s.lift()
		index += bins
	}
	// The division may round to a denormal, but never past a value of the bin: those are floats too.
	return span{
		low:    s.mapping.LowerBound(index) * (1 - slack) / factor,
		middle: s.mapping.Value(index) / factor,
		high:   s.mapping.LowerBound(index+1) * (1 + slack) / factor,
	}
}

func (s *scale) holds(key int32, v float64) bool {
	span := s.span(key)
	return span.low <= v && v <= span.high
}
