package quantile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/number"
)

// After the header come the accuracy; the length and bytes of the stats; the number of bins; and
// for each bin by rising key, its distance from the key before (at first, -keyLimit) and its weight.
const kind = 'q'

// usualBins covers values over eight factors of ten, at the default accuracy.
const usualBins = 1024

// binRoom saves an allocation wherever the bins of a sketch are listed for a moment.
var binRoom = sync.Pool{New: func() any { return new([usualBins]bin) }}

// MarshalBinary returns the sketch's bytes, options included.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// AppendBinary appends the bytes of MarshalBinary to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	figures, err := s.stats.AppendBinary(make([]byte, 0, 128))
	if err != nil {
		return nil, err
	}
	b = codec.AppendFloat(codec.AppendHeader(b, kind), s.options.Accuracy)
	b = append(codec.AppendUints(b, len(figures)), figures...)
	room := binRoom.Get().(*[usualBins]bin)
	defer binRoom.Put(room)
	bins := s.bins.appendSorted(room[:0])
	b = codec.AppendUints(b, len(bins))
	previous := int32(-keyLimit)
	for _, bin := range bins {
		b = codec.AppendUints(b, uint64(bin.key-previous), bin.weight)
		previous = bin.key
	}
	return b, nil
}

// UnmarshalBinary replaces the sketch, options included. An error changes nothing.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	return codec.Replace(s, "quantile", data, decode)
}

// AbsorbBinary merges an encoded sketch into s, as if its rows came after those of s. It is far quicker
// than decoding it, and trusts its bins to fit its minimum and maximum. An error changes nothing.
func (s *Sketch) AbsorbBinary(data []byte) error {
	room := binRoom.Get().(*[usualBins]bin)
	defer binRoom.Put(room)
	var other Sketch
	bins, err := other.read(data, room[:0])
	if err == nil {
		err = cmp.Or(other.checkWeights(bins), s.checkMerge(&other))
	}
	if err != nil {
		return fmt.Errorf("absorb quantile sketch: %w", err)
	}
	for _, b := range bins {
		s.bins.add(b.key, b.weight)
	}
	return s.stats.Absorb(&other.stats)
}

// read sets the options and the stats of an encoded sketch, and appends its bins.
func (s *Sketch) read(data []byte, bins []bin) ([]bin, error) {
	r := codec.NewReader(data, kind)
	s.options = Options{Accuracy: r.Float("accuracy")}
	figures := r.Bytes("stats", r.Len("length of the stats", math.MaxInt32))
	bins = readBins(r, bins)
	if err := r.Finish(); err != nil {
		return nil, err
	}
	return bins, s.stats.UnmarshalBinary(figures)
}

func decode(s *Sketch, data []byte) error {
	bins, err := s.read(data, nil)
	if err = cmp.Or(err, s.options.Validate()); err != nil {
		return err
	}
	if s.scale, err = newScale(s.options.Accuracy); err != nil {
		return err
	}
	if err := cmp.Or(s.checkWeights(bins), s.checkKeys(bins)); err != nil {
		return err
	}
	s.bins = tableOf(bins)
	return nil
}

func readBins(r *codec.Reader, room []bin) []bin {
	count := r.Len("number of bins", math.MaxInt32)
	bins := slices.Grow(room, count)[:count]
	key := int32(-keyLimit)
	for i := range bins {
		distance := r.Uint("distance between bins", uint64(keyLimit-1-key))
		if distance == 0 {
			r.Failf("bin %d repeats a key", i)
			return nil
		}
		key += int32(distance)
		bins[i] = bin{key: key, weight: r.Uint("weight", MaxWeight)}
	}
	return bins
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
	// Another processor may round the extreme values into the next bins.
	smallest, largest := s.scale.key(math.SmallestNonzeroFloat64)-1, s.scale.key(number.Max)+1
	for i, b := range bins {
		if size := max(b.key, -b.key); size != 0 && (size < smallest || size > largest) {
			return fmt.Errorf("bin %d can hold no value", i)
		}
	}
	figures, _ := s.stats.Figures()
	if !s.scale.holds(bins[0].key, figures.Min) || !s.scale.holds(bins[len(bins)-1].key, figures.Max) {
		return fmt.Errorf("the bins do not run from the minimum %v to the maximum %v", figures.Min, figures.Max)
	}
	return nil
}
