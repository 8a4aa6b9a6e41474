package narrow

import (
	"errors"
	"fmt"
	"slices"
)

// addUp returns the sums of the reports' counts, if they can be true of count values and agree with
// the rounds before.
func addUp(w window, reports []Report, count uint64) (total Report, err error) {
	for _, r := range reports {
		if err := r.checkCounts(w.Interval, count-total.BelowHigh-total.AtHigh); err != nil {
			return Report{}, err
		}
		if err := r.checkSamples(w.Interval); err != nil {
			return Report{}, err
		}
		total.BelowLow += r.BelowLow
		total.AtLow += r.AtLow
		total.BelowHigh += r.BelowHigh
		total.AtHigh += r.AtHigh
	}
	return total, w.checkTotal(total)
}

// checkCounts is given how many values the other peers leave for this one.
func (r *Report) checkCounts(in Interval, left uint64) error {
	if r.BelowHigh > left || r.AtHigh > left-r.BelowHigh {
		return errors.New("the peers count more values than there are")
	}
	ordered := r.BelowLow <= r.BelowHigh && r.AtLow <= r.BelowHigh-r.BelowLow
	if in.Low == in.High {
		ordered = r.BelowLow == r.BelowHigh && r.AtLow == r.AtHigh
	}
	if !ordered {
		return errors.New("a peer's counts at the two ends contradict each other")
	}
	return nil
}

func (r *Report) checkSamples(in Interval) error {
	n := len(r.Samples)
	switch {
	case uint64(n) != min(r.inside(), maxSamples):
		return fmt.Errorf("a peer sent %d samples of %d values", n, r.inside())
	case r.Slack > r.inside()/(maxSamples+1):
		// Within this limit, every round is sure to narrow the interval.
		return fmt.Errorf("a peer's slack of %d is more than the gap between its samples", r.Slack)
	case n > 0 && !(slices.IsSorted(r.Samples) && r.Samples[0] > in.Low && r.Samples[n-1] < in.High):
		return errors.New("a peer's samples are out of order or not inside the interval")
	}
	return nil
}

func (w *window) checkTotal(total Report) error {
	throughHigh := total.BelowHigh + total.AtHigh
	switch {
	case !w.belowLow.holds(total.BelowLow):
		return fmt.Errorf("the peers count %d values below the interval, not %v", total.BelowLow, w.belowLow)
	case !w.throughHigh.holds(throughHigh):
		return fmt.Errorf("the peers count %d values up to the interval's end, not %v", throughHigh, w.throughHigh)
	case total.AtLow == 0 || total.AtHigh == 0:
		return errors.New("no peer has the value at an end of the interval")
	}
	return nil
}
