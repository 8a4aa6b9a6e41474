package quantile

import (
	"fmt"
	"math"

	"github.com/DataDog/sketches-go/ddsketch/mapping"
)

const (
	// lift makes every value a normal float, exactly. The mapping is wrong for denormals.
	lift = 0x1p64

	// keyBias raises the index of the smallest value above 0, even at the finest accuracy.
	keyBias = 1 << 26
	// keyLimit is above the size of every key.
	keyLimit = 2 * keyBias
)

// A scale maps values to the keys of bins. Keys sort as their values do: 0 holds only zero, and
// -k is the mirror image of k. The mapping approximates the logarithm by a cubic, for speed.
type scale struct {
	mapping mapping.CubicallyInterpolatedMapping
	// slack widens each bin by a relative amount. Rounding can put a value beyond its bin's edge,
	// and not on the same side on every processor: by up to about 5e-14 / accuracy.
	slack float64
}

func newScale(accuracy float64) (scale, error) {
	// A base of 1 + 1.98 accuracy would just keep the promise; the rest is room for the slack. The
	// conversion forbids a fused multiply-add, so that the base is the same on every processor.
	m, err := mapping.NewCubicallyInterpolatedMappingWithGamma(1+float64(1.95*accuracy), 0)
	if err != nil {
		return scale{}, fmt.Errorf("accuracy %v: %w", accuracy, err)
	}
	return scale{mapping: *m, slack: accuracy / 200}, nil
}

func (s *scale) key(v float64) int32 {
	if v == 0 {
		return 0
	}
	key := int32(s.mapping.Index(math.Abs(v)*lift) + keyBias)
	if v < 0 {
		return -key
	}
	return key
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
	low, high := s.edge(int(key)-keyBias), s.edge(int(key)-keyBias+1)
	// Dividing by lift may round to a denormal, but never past a value of the bin: those are floats too.
	return span{
		low:    low * (1 - s.slack) / lift,
		middle: 2 / (1/low + 1/high) / lift, // the harmonic mean has the same relative error to both
		high:   high * (1 + s.slack) / lift,
	}
}

// edge returns the lower edge of a bin, lifted. Where that is within rounding of a power of two,
// the mapping can lose a carry from its significand and be out by a factor of two.
func (s *scale) edge(index int) float64 {
	edge := s.mapping.LowerBound(index)
	switch found := s.mapping.Index(edge); {
	case found > index:
		return edge / 2
	case found < index-1:
		return edge * 2
	}
	return edge
}

func (s *scale) holds(key int32, v float64) bool {
	span := s.span(key)
	return span.low <= v && v <= span.high
}
