package stats

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// The format is the version byte and little-endian words of 8 bytes. The first is the count. Only
// a sketch with values goes on: their weight, the time of the last, and the fields of floats.
const (
	formatVersion = 1
	shortSize     = 1 + 8
	fullSize      = shortSize + 10*8
)

func (s *Sketch) floats() [8]*float64 {
	return [...]*float64{&s.last, &s.min, &s.max, &s.sum, &s.sumError, &s.pivot, &s.offset, &s.squares}
}

// MarshalBinary returns the sketch's bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) {
	return s.AppendBinary(make([]byte, 0, fullSize))
}

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = binary.LittleEndian.AppendUint64(append(b, formatVersion), s.count)
	if s.valued == 0 {
		return b, nil
	}
	b = binary.LittleEndian.AppendUint64(b, s.valued)
	b = binary.LittleEndian.AppendUint64(b, uint64(s.lastAt))
	for _, field := range s.floats() {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(*field))
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	var decoded Sketch
	if err := decoded.decode(data); err != nil {
		return fmt.Errorf("decode stats sketch: %w", err)
	}
	*s = decoded
	return nil
}

func (s *Sketch) decode(data []byte) error {
	if len(data) > 0 && data[0] != formatVersion {
		return fmt.Errorf("format version %d is unknown; this program reads version %d", data[0], formatVersion)
	}
	if len(data) != shortSize && len(data) != fullSize {
		return fmt.Errorf("found %d bytes instead of %d or %d", len(data), shortSize, fullSize)
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[1+8*i:]) }
	if s.count = word(0); s.count > maxWeight {
		return fmt.Errorf("a total weight of %d is impossible", s.count)
	}
	if len(data) == shortSize {
		return nil
	}
	s.valued, s.lastAt = word(1), int64(word(2))
	for i, field := range s.floats() {
		*field = math.Float64frombits(word(3 + i))
	}
	return s.check()
}

// check refuses values that no stream leads to.
func (s *Sketch) check() error {
	if s.valued == 0 || s.valued > s.count {
		return fmt.Errorf("values of weight %d in a total of %d are impossible", s.valued, s.count)
	}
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
