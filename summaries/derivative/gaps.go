package derivative

import (
	"math"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// Gaps says what stands in for a missing value. A gap that lacks a neighbour it needs stays a gap.
type Gaps int

const (
	// Skip leaves a gap, so there is no derivative on it or right after it.
	Skip Gaps = iota
	// Zero fills it with 0.
	Zero
	// Interpolate fills it from the straight line between the real values on either side.
	Interpolate
	// Previous fills it with the last real value.
	Previous
)

func (g Gaps) fill(points []Point) {
	none := Sample{math.NaN(), math.NaN()}
	before, start := none, 0
	for i, point := range points {
		if !math.IsNaN(point.Value) {
			g.fillBetween(points[start:i], before, point.Sample)
			before, start = point.Sample, i+1
		}
	}
	g.fillBetween(points[start:], before, none)
}

// fillBetween fills a run of gaps. A missing neighbour is NaN, and makes NaN of what needs it.
func (g Gaps) fillBetween(gaps []Point, before, after Sample) {
	for i := range gaps {
		gap := &gaps[i]
		switch g {
		case Zero:
			gap.Value = 0
		case Interpolate:
			gap.Value = interpolate(before, after, gap.At)
		case Previous:
			gap.Value = before.Value
		}
		gap.Filled = !math.IsNaN(gap.Value)
	}
}

func interpolate(before, after Sample, at float64) float64 {
	share := (at - before.At) / (after.At - before.At)
	// The distance between two large values may overflow; that between their halves cannot.
	// The conversion forbids a fused multiply-add, which only some processors would use.
	half := float64((after.Value/2 - before.Value/2) * share)
	value := before.Value + 2*half
	if math.IsInf(value, 0) {
		value = before.Value + half + half
	}
	return number.Clamp(value, min(before.Value, after.Value), max(before.Value, after.Value))
}
