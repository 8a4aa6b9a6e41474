package median

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// The format is the version byte and six little-endian words of 8 bytes: learning rate, count,
// steps up, steps down, estimate and current value.
const (
	formatVersion = 1
	encodedSize   = 1 + 6*8
)

// MarshalBinary returns the sketch's bytes, options included.
func (s *Sketch) MarshalBinary() ([]byte, error) {
	return s.AppendBinary(make([]byte, 0, encodedSize))
}

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = append(b, formatVersion)
	for _, word := range [...]uint64{
		math.Float64bits(s.options.LearningRate), s.count, s.up, s.down,
		math.Float64bits(s.estimate), math.Float64bits(s.current),
	} {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch, options included. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	decoded, err := decode(data)
	if err != nil {
		return fmt.Errorf("decode median sketch: %w", err)
	}
	*s = decoded
	return nil
}

func decode(data []byte) (Sketch, error) {
	if len(data) > 0 && data[0] != formatVersion {
		return Sketch{}, fmt.Errorf("format version %d is unknown; this program reads version %d", data[0], formatVersion)
	}
	if len(data) != encodedSize {
		return Sketch{}, fmt.Errorf("found %d bytes instead of %d", len(data), encodedSize)
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[1+8*i:]) }
	s := Sketch{
		options:  Options{LearningRate: math.Float64frombits(word(0))},
		count:    word(1),
		up:       word(2),
		down:     word(3),
		estimate: math.Float64frombits(word(4)),
		current:  math.Float64frombits(word(5)),
	}
	return s, s.check()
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
	case s.count > maxCount || s.up >= s.count || s.down >= s.count-s.up:
		return fmt.Errorf("a count of %d with %d steps up and %d down is impossible", s.count, s.up, s.down)
	case !number.Storable(s.current):
		return fmt.Errorf("a current value of %v is impossible", s.current)
	case math.IsNaN(s.estimate) || math.Abs(s.estimate) > number.Max+s.options.LearningRate,
		s.estimate == 0 && math.Signbit(s.estimate):
		return fmt.Errorf("an estimate of %v is impossible", s.estimate)
	}
	return nil
}
