// Package outlier finds the windows of time in which a series is unlike itself: those whose count,
// sum or mean differs from a baseline by more than a ratio.
//
// Times and lengths are whole numbers in one unit of the caller's choice, such as a bucket's width.
// The cost follows the number of cells, not the length of time that they cover.
//
// Windows slide on exact sums, so nothing drifts, and a huge value leaves no trace once it has left.
// Comparisons are strict. Two sides that agree to within the rounding of their terms, 2^-49 of
// their size, are a tie: 0.9 is not more than 3 times 0.3.
package outlier

import (
	"errors"
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

// maxTime bounds times and lengths, so that a few can be added without overflow.
const maxTime = 1 << 60

// Measure is the figure of a window that is judged.
type Measure uint8

// The measures. A window in which no row has a value has a sum of 0, and no mean.
const (
	Count Measure = iota
	Sum
	Mean
)

// Baseline says from which span of time a window's usual measure is taken. For Mean that is the mean
// over the span. For Count and Sum it is the span's total, scaled to the length of a window.
type Baseline uint8

// The baselines. A window is judged only if its span lies in the range and is at least as long.
const (
	// Overall is the whole range.
	Overall Baseline = iota
	// Previous is the window one slide earlier.
	Previous
	// Ago is the window one lookback earlier.
	Ago
	// Trailing is the lookback that ends where the window starts, cut at the start of the range.
	Trailing
)

// Direction is the side of the baseline on which outliers lie.
type Direction uint8

// The directions.
const (
	// Up is above the baseline times the ratio.
	Up Direction = iota
	// Down is below the baseline divided by the ratio.
	Down
	// Both is either.
	Both
)

// Rule says which windows are outliers. A baseline that is missing or not positive raises nothing.
type Rule struct {
	// Windows are Window long, and start at the multiples of Slide.
	Window, Slide int64
	Measure       Measure
	Baseline      Baseline
	// Lookback is for Ago and Trailing, and otherwise 0.
	Lookback  int64
	Direction Direction
	// Ratio is positive. Below 1 a window could be on both sides, so Both needs at least 1.
	Ratio float64
	// MinCount is the fewest rows that a window needs. At 0, empty windows are judged too, from the
	// series' first cell on.
	MinCount uint64
	// Floor is the least that a baseline counts for, going up.
	Floor float64
}

// Validate says what is wrong with the rule, if anything.
func (r Rule) Validate() error {
	switch looksBack := r.Baseline == Ago || r.Baseline == Trailing; {
	case min(r.Window, r.Slide) < 1 || r.Lookback < 0 || max(r.Window, r.Slide, r.Lookback) > maxTime:
		return errors.New("the window, the slide and any lookback must be from 1 to 2^60")
	case r.Measure > Mean || r.Baseline > Trailing || r.Direction > Both:
		return errors.New("the measure, baseline or direction is unknown")
	case looksBack && r.Lookback == 0:
		return errors.New("the baselines ago and trailing need a lookback")
	case !looksBack && r.Lookback != 0:
		return errors.New("only the baselines ago and trailing take a lookback")
	case r.Baseline == Trailing && r.Lookback < r.Window:
		return errors.New("the trailing baseline is shorter than the window, so no window could be judged; make it at least as long")
	case !(r.Ratio > 0 && r.Ratio <= number.Max):
		return fmt.Errorf("ratio is %v; it must be above 0, up to %g", r.Ratio, number.Max)
	case r.Ratio < 1 && r.Direction == Both:
		return fmt.Errorf("ratio is %v; for both directions it must be at least 1", r.Ratio)
	case !(r.Floor >= 0 && r.Floor <= number.Max):
		return fmt.Errorf("floor is %v; it must be from 0 to %g", r.Floor, number.Max)
	}
	return nil
}

// span returns the ends of a moving baseline's span, from the start of its window.
func (r Rule) span() (from, to int64) {
	switch r.Baseline {
	case Previous:
		return -r.Slide, r.Window - r.Slide
	case Ago:
		return -r.Lookback, r.Window - r.Lookback
	case Trailing:
		return -r.Lookback, 0
	default:
		return 0, 0
	}
}

// lead returns how much of the range must lie before a window for it to have a baseline.
func (r Rule) lead() int64 {
	if r.Baseline == Trailing {
		return r.Window
	}
	from, _ := r.span()
	return -from
}
