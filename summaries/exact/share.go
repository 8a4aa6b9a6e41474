package exact

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/summaryd/summaryd/summaries/internal/number"
	"github.com/summaryd/summaryd/summaries/quantile"
)

// Below returns the share of the values that are at or under each of some others, in the order
// given, or nil for an empty sketch. Low and High are the share itself. No value may be NaN.
func (s *Sketch) Below(values []float64) ([]quantile.Share, error) {
	if slices.ContainsFunc(values, math.IsNaN) {
		return nil, errors.New("no share lies below NaN; use a number")
	}
	if s.Count() == 0 {
		return nil, nil
	}
	runs := appendAsRuns(slices.Clip(s.runs), slices.Clone(s.tail))
	shares := make([]quantile.Share, len(values))
	for i, v := range values {
		under := 0
		for _, run := range runs {
			under += sort.Search(len(run), func(n int) bool { return run[n] > v })
		}
		share := float64(under) / float64(s.Count())
		shares[i] = quantile.Share{Value: number.Canonical(v), Share: share, Low: share, High: share}
	}
	return shares, nil
}
