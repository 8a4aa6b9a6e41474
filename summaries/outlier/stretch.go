package outlier

import "math"

// tie is the relative difference that rounding alone can make between the sides of a comparison:
// half an ulp each for the values as written, a cell's sum, the total, its scaling and the ratio.
const tie = 0x1p-49

// Window is a window that breaks the rule.
type Window struct {
	Start, End int64
	// Value is its measure, and Ratio is Value / Baseline. Going up, Baseline includes the floor.
	Value, Baseline, Ratio float64
}

// stretch is consecutive windows that hold the same cells, as do the spans of their baselines. The
// baseline can still fall along it, where a trailing span is cut short and so grows.
type stretch struct {
	detector       *Detector
	start, windows int64
	// value and usual are the measures of the window and of the span.
	value, usual float64
	// up says on which side a stretch of outliers lies.
	up bool
}

func (s stretch) startOf(i int64) int64 { return s.start + i*s.detector.rule.Slide }

func (s stretch) slice(from, to int64) stretch {
	s.start, s.windows = s.startOf(from), to-from
	return s
}

func (s stretch) baseline(i int64) float64 {
	rule, whole, baseline := &s.detector.rule, s.detector.whole, s.usual
	switch {
	case rule.Measure == Mean:
	case rule.Baseline == Overall:
		baseline = s.usual * float64(rule.Window) / s.detector.length()
	case rule.Baseline == Trailing:
		baseline = s.usual * float64(rule.Window) / float64(min(rule.Lookback, s.startOf(i)-whole.From))
	}
	if s.up {
		return max(baseline, rule.Floor)
	}
	return baseline
}

func (s stretch) window(i int64) Window {
	start, baseline := s.startOf(i), s.baseline(i)
	ratio := math.Copysign(min(math.Abs(s.value/baseline), math.MaxFloat64), s.value)
	return Window{Start: start, End: start + s.detector.rule.Window, Value: s.value, Baseline: baseline, Ratio: ratio}
}

func (s stretch) breaks(i int64) bool {
	baseline, ratio := s.baseline(i), s.detector.rule.Ratio*(1+tie)
	if s.up {
		return baseline > 0 && s.value > baseline*ratio
	}
	return baseline > 0 && s.value*ratio < baseline
}

// below returns the windows that are too low. As the baseline never rises, they come first.
func (s stretch) below() stretch {
	s = s.finished()
	if s.detector.rule.Direction == Up || s.windows == 0 || !s.breaks(0) {
		return stretch{}
	}
	return s.slice(0, s.first(false))
}

// finished returns the windows that are over.
func (s stretch) finished() stretch {
	slide := s.detector.rule.Slide
	over := roundUp(s.detector.firstUnfinished()-s.start, slide) / slide
	return s.slice(0, min(max(over, 0), s.windows))
}

// judged reports whether any window has a baseline on a side that the rule looks at. If any has, the
// first has, as the baseline never rises.
func (s stretch) judged() bool {
	direction := s.detector.rule.Direction
	s.up = direction != Down
	return s.baseline(0) > 0
}

// above returns the windows that are too high, which come last.
func (s stretch) above() stretch {
	s.up = true
	if s.detector.rule.Direction == Down || !s.breaks(s.windows-1) {
		return stretch{}
	}
	return s.slice(s.first(true), s.windows)
}

// first bisects for the first window with the given verdict, from which on all have it.
func (s stretch) first(verdict bool) int64 {
	low, high := int64(0), s.windows
	for low < high {
		if middle := low + (high-low)/2; s.breaks(middle) == verdict {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// furthest returns the outlier of a stretch that is furthest from its baseline, and by what factor.
func (s stretch) furthest() (Window, float64) {
	if s.up {
		w := s.window(s.windows - 1)
		return w, w.Ratio
	}
	w := s.window(0)
	return w, 1 / max(w.Ratio, 0)
}
