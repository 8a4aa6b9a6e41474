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
// baseline can still fall or rise along it, where a trailing span is cut short, but never does both.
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
	rule, baseline := &s.detector.rule, s.usual
	switch {
	case rule.Measure == Mean:
	case rule.Baseline == Overall:
		baseline = s.usual * float64(rule.Window) / s.detector.length()
	case rule.Baseline == Trailing:
		baseline = s.usual * float64(rule.Window) / float64(s.detector.spanLength(s.startOf(i)))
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

// hasSpan reports whether a window's baseline is taken from a time that is at least as long.
func (s stretch) hasSpan(i int64) bool {
	return s.detector.spanLength(s.startOf(i)) >= s.detector.rule.Window
}

// below returns the windows that are too low.
func (s stretch) below() stretch {
	if s.detector.rule.Direction == Up {
		return stretch{}
	}
	s = s.slice(0, s.countBefore(s.detector.firstUnfinished()))
	return s.where(s.breaks)
}

// above returns the windows that are too high.
func (s stretch) above() stretch {
	if s.detector.rule.Direction == Down {
		return stretch{}
	}
	s = s.slice(s.countBefore(s.detector.firstRise), s.windows)
	s.up = true
	return s.where(s.breaks)
}

// countBefore returns how many of the windows start before a time.
func (s stretch) countBefore(t int64) int64 {
	slide := s.detector.rule.Slide
	return min(max(roundUp(t-s.start, slide)/slide, 0), s.windows)
}

// judged reports whether the windows have a baseline on a side that the rule looks at. Its sign is the
// same for all.
func (s stretch) judged() bool {
	direction := s.detector.rule.Direction
	s.up = direction != Down
	return s.baseline(0) > 0
}

// where bisects for the windows that pass a test, whose verdict changes at most once along the stretch.
func (s stretch) where(passes func(i int64) bool) stretch {
	if s.windows == 0 {
		return s
	}
	first := passes(0)
	turn, high := int64(1), s.windows
	if high > 1 && passes(high-1) == first {
		turn = high
	}
	for turn < high {
		if middle := turn + (high-turn)/2; passes(middle) == first {
			turn = middle + 1
		} else {
			high = middle
		}
	}
	if first {
		return s.slice(0, turn)
	}
	return s.slice(turn, s.windows)
}

// furthest returns the outlier of a stretch that is furthest from its baseline, and by what factor.
func (s stretch) furthest() (Window, float64) {
	first, last := s.window(0), s.window(s.windows-1)
	switch {
	case s.up && first.Ratio > last.Ratio:
		return first, first.Ratio
	case s.up:
		return last, last.Ratio
	case last.Ratio < first.Ratio:
		return last, 1 / max(last.Ratio, 0)
	default:
		return first, 1 / max(first.Ratio, 0)
	}
}
