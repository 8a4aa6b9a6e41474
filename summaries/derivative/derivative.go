// Package derivative says how fast a series changes. It fills gaps by a policy and marks what it
// invented, takes differences of any order, and reads counters that may be reset.
//
// Samples need not be evenly spaced. Their positions are in any unit, and NaN stands for a missing
// number, going in and coming out. No result is ever infinite.
package derivative

import (
	"errors"
	"fmt"
	"math"
)

// ErrOverflow is the error for a derivative that is too large for a float64.
var ErrOverflow = errors.New("the derivative is too large for a 64-bit float")

// Sample is a value at a position, such as a time. A Value of NaN is a gap.
type Sample struct{ At, Value float64 }

// Point is a sample and its derivative.
type Point struct {
	Sample
	// Derivative is NaN where a value that it needs is missing.
	Derivative float64
	// Filled marks a Value that was invented for a gap, and Estimated a Derivative that used one.
	Filled, Estimated bool
	// Reset marks a counter that fell, and was taken to have started again from 0.
	Reset bool
}

// Options say which derivative to take.
type Options struct {
	// Order is how many times to take each value less the one before. 0 only fills the gaps.
	Order int
	// Per, unless it is 0, makes each step a rate: the change over this much of the positions' unit.
	Per  float64
	Gaps Gaps
}

// Of returns a point for each sample. A difference is placed on the later of its two points. The
// positions must rise, and no number may be infinite.
func Of(samples []Sample, options Options) ([]Point, error) {
	switch {
	case options.Order < 0:
		return nil, fmt.Errorf("the order is %d; it must be 0 or more", options.Order)
	case options.Gaps < Skip || options.Gaps > Previous:
		return nil, fmt.Errorf("%d is not a gap policy", options.Gaps)
	}
	points, err := newPoints(samples, options.Per)
	if err != nil {
		return nil, err
	}
	options.Gaps.fill(points)
	if options.Order == 0 || options.Order >= len(points) {
		return points, nil
	}
	for i := range points {
		points[i].Derivative, points[i].Estimated = points[i].Value, points[i].Filled
	}
	for range options.Order {
		if err := difference(points, options.Per); err != nil {
			return nil, err
		}
	}
	return points, nil
}

// OfCounter returns a point for each reading of a counter, with its step from the last reading that
// was not a gap. After a fall the step is the new value. Per is as in Options.
func OfCounter(readings []Sample, per float64) ([]Point, error) {
	points, err := newPoints(readings, per)
	if err != nil {
		return nil, err
	}
	var before *Point
	for i := range points {
		point := &points[i]
		if math.IsNaN(point.Value) {
			continue
		}
		if before != nil {
			step := point.Value - before.Value
			point.Reset = step < 0
			if point.Reset {
				step = point.Value
			}
			if point.Derivative, err = rate(step, point.At-before.At, per); err != nil {
				return nil, err
			}
		}
		before = point
	}
	return points, nil
}

func newPoints(samples []Sample, per float64) ([]Point, error) {
	if !(per >= 0 && per <= math.MaxFloat64) {
		return nil, fmt.Errorf("per is %v; it must be a positive number, or 0 for plain differences", per)
	}
	points := make([]Point, len(samples))
	for i, sample := range samples {
		switch {
		case math.IsInf(sample.Value, 0):
			return nil, fmt.Errorf("sample %d is infinite; give NaN for a gap", i)
		// The distance from the first is checked, so that every other distance is finite too.
		case !(math.Abs(sample.At-samples[0].At) <= math.MaxFloat64), i > 0 && sample.At <= samples[i-1].At:
			return nil, fmt.Errorf("sample %d is at %v; positions must be finite and must rise", i, sample.At)
		}
		points[i] = Point{Sample: sample, Derivative: math.NaN()}
	}
	return points, nil
}

// difference takes the derivatives one order higher. It goes backwards, to work in place.
func difference(points []Point, per float64) (err error) {
	for i := len(points) - 1; i > 0; i-- {
		point, before := &points[i], &points[i-1]
		if point.Derivative, err = rate(point.Derivative-before.Derivative, point.At-before.At, per); err != nil {
			return err
		}
		point.Estimated = (point.Estimated || before.Estimated) && !math.IsNaN(point.Derivative)
	}
	points[0].Derivative, points[0].Estimated = math.NaN(), false
	return nil
}

func rate(step, distance, per float64) (float64, error) {
	// A step of 0 is left alone, since the divisor may have rounded to 0.
	if per != 0 && step != 0 && !math.IsInf(step, 0) {
		step /= distance / per
	}
	if math.IsInf(step, 0) {
		return 0, ErrOverflow
	}
	return step, nil
}
