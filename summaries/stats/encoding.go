package stats

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/number"
)

// After the header come the count and the weight of the values. Only a sketch with values goes on:
// the time of the last, as unsigned, and the fields of floats. If the last value's row has a number,
// the header has numberedKind, and the number comes at the end.
const (
	kind         = 't'
	numberedKind = 'u'
)

func (s *Sketch) floats() [8]*float64 {
	return [...]*float64{&s.last, &s.min, &s.max, &s.sum, &s.sumError, &s.pivot, &s.offset, &s.squares}
}

// MarshalBinary returns the sketch's bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	letter := byte(kind)
	if s.lastRow > 0 {
		letter = numberedKind
	}
	b = codec.AppendUints(codec.AppendHeader(b, letter), s.count, s.valued)
	if s.valued == 0 {
		return b, nil
	}
	b = codec.AppendUints(b, uint64(s.lastAt))
	for _, field := range s.floats() {
		b = codec.AppendFloat(b, *field)
	}
	if s.lastRow > 0 {
		b = codec.AppendUints(b, s.lastRow)
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	letter := byte(kind)
	if len(data) > 1 && data[1] == numberedKind {
		letter = numberedKind
	}
	r := codec.NewReader(data, letter)
	decoded := Sketch{count: r.Uint("count", maxWeight)}
	decoded.valued = r.Uint("weight of the values", decoded.count)
	if decoded.valued > 0 {
		decoded.lastAt = int64(r.Uint("time of the last value", math.MaxUint64))
		for _, field := range decoded.floats() {
			*field = r.Float("figure")
		}
	}
	if letter == numberedKind {
		decoded.lastRow = r.Uint("row of the last value", math.MaxUint64)
		if decoded.lastRow == 0 || decoded.valued == 0 {
			r.Failf("row %d cannot be the last of values of weight %d", decoded.lastRow, decoded.valued)
		}
	}
	if err := cmp.Or(r.Finish(), decoded.check()); err != nil {
		return fmt.Errorf("decode stats sketch: %w", err)
	}
	*s = decoded
	return nil
}

// check refuses values that no stream leads to.
func (s *Sketch) check() error {
	for _, v := range [...]float64{s.min, s.max, s.pivot, s.last} {
		if !number.Storable(v) || !within(v, s.min, s.max, 0) {
			return fmt.Errorf("a value of %v is impossible with minimum %v and maximum %v", v, s.min, s.max)
		}
	}
	if !s.sumFits() || !s.momentsFit() {
		return errors.New("the sum, mean or variance is impossible with the minimum and maximum")
	}
	return nil
}

// tolerance is far above any rounding, so that no true sketch is refused.
const tolerance = 1e-3

func (s *Sketch) sumFits() bool {
	n := float64(s.valued)
	slack := tolerance * (n * max(-s.min, s.max))
	return within(s.sum, n*s.min, n*s.max, slack) && within(s.sumError, 0, 0, slack)
}

// momentsFit applies the Bhatia-Davis inequality: variance <= (max - mean)(mean - min).
func (s *Sketch) momentsFit() bool {
	const underflow = 1e-300
	low, high, width := s.min-s.pivot, s.max-s.pivot, s.max-s.min
	largest := (high-s.offset)*(s.offset-low) + tolerance*width*width + underflow
	return within(s.offset, low, high, tolerance*width) && within(s.squares, 0, float64(s.valued)*largest, 0)
}

// within is false for NaN.
func within(v, low, high, slack float64) bool { return v >= low-slack && v <= high+slack }
