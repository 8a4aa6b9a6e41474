package exact

import (
	"fmt"
	"math"
	"slices"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/number"
)

// After the header come the length and bytes of the stats, then as many values as they count, in
// rising order. So the bytes do not show how the values lay in runs.
const kind = 'e'

const valueBytes = 8

// MarshalBinary returns the sketch's bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	figures, err := s.stats.AppendBinary(make([]byte, 0, 128))
	if err != nil {
		return nil, err
	}
	b = append(codec.AppendUints(codec.AppendHeader(b, kind), len(figures)), figures...)
	b = slices.Grow(b, int(s.Count())*valueBytes)
	for v := range s.Values() {
		b = codec.AppendFloat(b, v)
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	return codec.Replace(s, "exact", data, decode)
}

func decode(s *Sketch, data []byte) error {
	r := codec.NewReader(data, kind)
	figures := r.Bytes("stats", r.Len("length of the stats", math.MaxInt32))
	if err := r.Err(); err != nil {
		return err
	}
	if err := s.stats.UnmarshalBinary(figures); err != nil {
		return err
	}
	if s.Count() > uint64(len(data)/valueBytes) {
		return fmt.Errorf("the stats count %d values, but there are only %d bytes", s.Count(), len(data))
	}
	values := readValues(r, int(s.Count()))
	if err := r.Finish(); err != nil {
		return err
	}
	if err := checkAgreement(&s.stats, values); err != nil {
		return err
	}
	s.adopt(values)
	return nil
}

func readValues(r *codec.Reader, count int) []float64 {
	values := make([]float64, count)
	for i := 0; i < count && r.Err() == nil; i++ {
		values[i] = r.Float("value")
		if !number.Storable(values[i]) {
			r.Failf("a value of %v is impossible", values[i])
		} else if i > 0 && values[i] < values[i-1] {
			r.Failf("value %v is out of order after %v", values[i], values[i-1])
		}
	}
	return values
}
