// Package number holds the rule for the values that numeric summaries accept, and the arithmetic that they share.
package number

import (
	"fmt"
	"math"
)

// Max is the largest size of a value. It leaves room to square and sum without overflow.
const Max = 1e100

// Valid reports whether v is finite and at most Max in size.
func Valid(v float64) bool { return math.Abs(v) <= Max }

// Refuse returns the error for a value that is not Valid.
func Refuse(v float64) error {
	return fmt.Errorf("value %v is out of range; use a finite number from %g to %g", v, -Max, Max)
}

// Canonical turns -0 into 0, so that equal values have equal bytes.
func Canonical(v float64) float64 {
	if v == 0 {
		return 0
	}
	return v
}

// Storable reports whether v is Valid and Canonical, as every value that a summary keeps is.
func Storable(v float64) bool { return Valid(v) && (v != 0 || !math.Signbit(v)) }

// Clamp returns the number from low to high that is nearest to v.
func Clamp(v, low, high float64) float64 { return min(max(v, low), high) }

// CheckQuantiles refuses a quantile that is not from 0 to 1.
func CheckQuantiles(qs []float64) error {
	for _, q := range qs {
		if !(q >= 0 && q <= 1) {
			return fmt.Errorf("quantile %v is out of range; use a number from 0 to 1", q)
		}
	}
	return nil
}
