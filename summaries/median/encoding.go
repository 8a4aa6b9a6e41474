package median

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/number"
)

// After the header come the learning rate; the count, steps up and steps down; the estimate and
// the current value.
const kind = 'm'

// MarshalBinary returns the sketch's bytes, options included.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = codec.AppendFloat(codec.AppendHeader(b, kind), s.options.LearningRate)
	b = codec.AppendUints(b, s.count, s.up, s.down)
	return codec.AppendFloat(codec.AppendFloat(b, s.estimate), s.current), nil
}

// UnmarshalBinary replaces the sketch, options included. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	r := codec.NewReader(data, kind)
	decoded := Sketch{
		options:  Options{LearningRate: r.Float("learning rate")},
		count:    r.Uint("count", maxCount),
		up:       r.Uint("steps up", maxCount),
		down:     r.Uint("steps down", maxCount),
		estimate: r.Float("estimate"),
		current:  r.Float("current value"),
	}
	if err := cmp.Or(r.Finish(), decoded.check()); err != nil {
		return fmt.Errorf("decode median sketch: %w", err)
	}
	*s = decoded
	return nil
}

// check refuses a state that no stream leads to.
func (s *Sketch) check() error {
	if err := s.options.Validate(); err != nil {
		return err
	}
	switch {
	case s.count == 0:
		if s.up|s.down|math.Float64bits(s.estimate)|math.Float64bits(s.current) != 0 {
			return errors.New("it has a count of 0 but is not empty")
		}
	case s.up+s.down >= s.count:
		return fmt.Errorf("a count of %d with %d steps up and %d down is impossible", s.count, s.up, s.down)
	case !number.Storable(s.current):
		return fmt.Errorf("a current value of %v is impossible", s.current)
	case math.IsNaN(s.estimate) || math.Abs(s.estimate) > number.Max+s.options.LearningRate,
		s.estimate == 0 && math.Signbit(s.estimate):
		return fmt.Errorf("an estimate of %v is impossible", s.estimate)
	}
	return nil
}
