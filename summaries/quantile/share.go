package quantile

import (
	"errors"
	"math"
	"slices"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// Share is the part of the weight, from 0 to 1, whose values are at or under Value. Low and High
// enclose the truth. They differ by the weight of the bin that holds Value, and at its edge of two.
type Share struct {
	Value, Share, Low, High float64
}

// Below returns the share at or under each of some values, in the order given, or nil for an empty
// sketch. No value may be NaN.
func (s *Sketch) Below(values []float64) ([]Share, error) {
	if slices.ContainsFunc(values, math.IsNaN) {
		return nil, errors.New("no share lies below NaN; use a number")
	}
	if s.Count() == 0 {
		return nil, nil
	}
	bins, shares := s.bins.sorted(), make([]Share, len(values))
	for i, v := range values {
		shares[i] = s.share(bins, number.Canonical(v))
	}
	return shares, nil
}

func (s *Sketch) share(bins []bin, v float64) Share {
	figures, _ := s.stats.Figures()
	switch {
	case v < figures.Min:
		return Share{Value: v}
	case v >= figures.Max:
		return Share{Value: v, Share: 1, Low: 1, High: 1}
	}
	var (
		under, doubtful uint64
		guess           float64
	)
	key := s.scale.key(v)
	for _, b := range bins {
		// Rounding can put a value in the next bin, but no further.
		if b.key > key+1 {
			break
		}
		if b.key < key-1 {
			under += b.weight
			continue
		}
		whole := s.scale.span(b.key)
		low, high := max(whole.low, figures.Min), min(whole.high, figures.Max)
		if high <= v {
			under += b.weight
		} else if low <= v {
			doubtful += b.weight
			guess += float64(float64(b.weight) * ((v - low) / (high - low)))
		}
	}
	// The minimum is at or under v, and the maximum is not.
	total := float64(s.Count())
	low, high := float64(max(under, 1)), float64(min(under+doubtful, s.Count()-1))
	return Share{Value: v, Share: number.Clamp(float64(under)+guess, low, high) / total, Low: low / total, High: high / total}
}
