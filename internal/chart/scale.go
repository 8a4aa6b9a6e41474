package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot/vg"

	"github.com/summaryd/summaryd/internal/printable"
)

// scale lays numbers out along an axis.
type scale struct {
	from, to float64
	// warp is nil for a linear scale.
	warp    func(float64) float64
	ticks   []tick
	caption string
	// timed means that the numbers are Unix milliseconds.
	timed bool
}

type tick struct {
	at float64
	// detail goes under the label, as a date goes under a time.
	label, detail string
}

// place returns where a number lies between two ends of the axis.
func (s scale) place(x float64, start, end vg.Length) vg.Length {
	from, to := s.from, s.to
	if s.warp != nil {
		x, from, to = s.warp(x), s.warp(from), s.warp(to)
	}
	return start + (end-start)*vg.Length(min(max((x-from)/(to-from), 0), 1))
}

// drawable is false for a gap, and for a number so large that the span of an axis could overflow.
func drawable(x float64) bool { return math.Abs(x) < 1e300 }

// extent gathers what a scale has to cover.
type extent struct {
	any, fractional bool
	low, high       float64
	// leastPositive is 0 if there is none.
	leastPositive float64
}

func (e *extent) add(numbers ...float64) {
	for _, x := range numbers {
		if !drawable(x) {
			continue
		}
		if !e.any {
			e.any, e.low, e.high = true, x, x
		}
		e.low, e.high, e.fractional = min(e.low, x), max(e.high, x), e.fractional || x != math.Trunc(x)
		if x > 0 && (e.leastPositive == 0 || x < e.leastPositive) {
			e.leastPositive = x
		}
	}
}

// linear returns a scale from one round number to another, in about so many steps.
func (e extent) linear(steps float64) scale {
	low, high := e.low, e.high
	switch size := max(-low, high); {
	case size < 1e-290:
		low, high = 0, 1
	case high-low < size*1e-13:
		low, high = min(0, low*1.2), max(0, high*1.2)
	case low > 0 && low <= high/2:
		low = 0
	}
	step := roundStep((high - low) / steps)
	if !e.fractional {
		step = max(step, 1)
	}
	first, last := math.Floor(low/step), math.Ceil(high/step)
	s := scale{from: first * step, to: last * step}
	for n := first; n <= last; n++ {
		s.ticks = append(s.ticks, tick{at: n * step, label: tickText(n*step, step, max(-s.from, s.to))})
	}
	return s
}

// roundStep returns the nearest of 1, 2 or 5 times a power of ten.
func roundStep(rough float64) float64 {
	power := math.Pow10(magnitude(rough))
	for _, factor := range []float64{1, 2, 5} {
		if rough <= 1.5*factor*power {
			return factor * power
		}
	}
	return 10 * power
}

// magnitude is nudged because the logarithm of 1000 comes out just under 3.
func magnitude(x float64) int { return int(math.Floor(math.Log10(x) + 1e-9)) }

// logarithmic returns a scale in powers of ten for numbers that are not negative, of which some are
// positive. Any zero lies one step below the smallest power.
func (e extent) logarithmic(steps int, label func(float64) string) scale {
	last := int(math.Ceil(math.Log10(e.high) - 1e-9))
	first := min(magnitude(max(e.leastPositive, 1e-290)), last-1)
	stride := (last - first + steps - 1) / steps
	first = last - (last-first+stride-1)/stride*stride
	bottom := float64(first - stride)
	s := scale{from: math.Pow10(first), to: math.Pow10(last), warp: func(x float64) float64 { return max(math.Log10(x), bottom) }}
	if e.low == 0 {
		s.from, s.ticks = 0, []tick{{label: "0"}}
	}
	for n := first; n <= last; n += stride {
		s.ticks = append(s.ticks, tick{at: math.Pow10(n), label: label(math.Pow10(n))})
	}
	return s
}

// tickText writes a tick with just the digits that tell it from the next, on an axis that reaches size.
func tickText(x, step, size float64) string {
	if x == 0 {
		return "0"
	}
	digits := magnitude(size) - magnitude(step) + 1
	if size >= 1e15 || size < 1e-4 {
		return strconv.FormatFloat(x, 'g', digits, 64)
	}
	if thousands := magnitude(size) / 3; size >= 1e4 && digits <= 3 {
		return strconv.FormatFloat(x/math.Pow10(3*thousands), 'g', 3, 64) + string("kMGT"[thousands-1])
	}
	return printable.Commas(strconv.FormatFloat(x, 'f', max(0, -magnitude(step)), 64))
}

func shortest(x float64) string { return strconv.FormatFloat(x, 'g', 15, 64) }

// numberText writes a figure to four digits, or to the unit if that takes more.
func numberText(x float64) string {
	if size := math.Abs(x); size >= 1000 && size < 1e15 {
		return printable.Commas(strconv.FormatFloat(x, 'f', 0, 64))
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}
