package quantile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The format is the version byte; the accuracy, 8 bytes little endian; one byte of length and the
// bytes of the stats; then to the end, for each bin by rising key, two varints: the key less the
// one before (signed; the first, less 0) and the weight.
const (
	formatVersion = 1
	headerSize    = 1 + 8 + 1
)

var errMalformed = errors.New("the bytes are cut short or malformed")

// MarshalBinary returns the sketch's bytes, options included.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = binary.LittleEndian.AppendUint64(append(b, formatVersion), math.Float64bits(s.options.Accuracy))
	lengthAt := len(b)
	b, err := s.stats.AppendBinary(append(b, 0))
	if err != nil {
		return nil, err
	}
	b[lengthAt] = byte(len(b) - lengthAt - 1)

	var previous int64
	for _, bin := range s.bins.sorted() {
		b = binary.AppendVarint(b, int64(bin.key)-previous)
		b = binary.AppendUvarint(b, bin.weight)
		previous = int64(bin.key)
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch, options included. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	decoded, err := decode(data)
	if err != nil {
		return fmt.Errorf("decode quantile sketch: %w", err)
	}
	*s = *decoded
	return nil
}

func decode(data []byte) (*Sketch, error) {
	if len(data) > 0 && data[0] != formatVersion {
		return nil, fmt.Errorf("format version %d is unknown; this program reads version %d", data[0], formatVersion)
	}
	if len(data) < headerSize {
		return nil, errMalformed
	}
	s, err := New(Options{Accuracy: math.Float64frombits(binary.LittleEndian.Uint64(data[1:]))})
	if err != nil {
		return nil, err
	}
	binsAt := headerSize + int(data[headerSize-1])
	if len(data) < binsAt {
		return nil, errMalformed
	}
	if err := s.stats.UnmarshalBinary(data[headerSize:binsAt]); err != nil {
		return nil, err
	}
	bins, err := decodeBins(data[binsAt:])
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkWeights(bins), s.checkKeys(bins)); err != nil {
		return nil, err
	}
	s.bins.reserve(len(bins))
	for _, b := range bins {
		s.bins.add(b.key, b.weight)
	}
	return s, nil
}

func decodeBins(data []byte) ([]bin, error) {
	var bins []bin
	var key int64
	for len(data) > 0 {
		step, stepSize := binary.Varint(data)
		if stepSize <= 0 {
			return nil, errMalformed
		}
		weight, weightSize := binary.Uvarint(data[stepSize:])
		if weightSize <= 0 {
			return nil, errMalformed
		}
		key += step
		if len(bins) > 0 && step <= 0 || key <= -2*keyBias || key >= 2*keyBias {
			return nil, fmt.Errorf("bin %d is out of order or out of range", len(bins))
		}
		bins = append(bins, bin{key: int32(key), weight: weight})
		data = data[stepSize+weightSize:]
	}
	return bins, nil
}

func (s *Sketch) checkWeights(bins []bin) error {
	mismatch := func() error { return fmt.Errorf("the bins do not add up to the total weight of %d", s.Count()) }
	left := s.Count()
	if left > MaxWeight || left != s.stats.ValueCount() {
		return fmt.Errorf("values of weight %d in a total of %d are impossible", s.stats.ValueCount(), left)
	}
	for _, b := range bins {
		if b.weight == 0 || b.weight > left {
			return mismatch()
		}
		left -= b.weight
	}
	if left > 0 {
		return mismatch()
	}
	return nil
}

func (s *Sketch) checkKeys(bins []bin) error {
	if len(bins) == 0 {
		return nil
	}
	figures, _ := s.stats.Figures()
	if !s.scale.holds(bins[0].key, figures.Min) || !s.scale.holds(bins[len(bins)-1].key, figures.Max) {
		return fmt.Errorf("the bins do not run from the minimum %v to the maximum %v", figures.Min, figures.Max)
	}
	smallest := s.scale.key(math.SmallestNonzeroFloat64) - 1 // another processor may round it down
	for i, b := range bins {
		if b.key != 0 && max(b.key, -b.key) < smallest {
			return fmt.Errorf("bin %d is too near zero to hold any value", i)
		}
	}
	return nil
}
