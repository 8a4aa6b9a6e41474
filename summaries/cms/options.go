package cms

import (
	"cmp"
	"fmt"
	"math"

	"github.com/summaryd/summaryd/summaries/internal/counters"
)

// At both limits the grid is 271,829 by 14 cells: 15 MiB, or twice that with 64-bit cells.
const (
	minError      = 0.00001
	maxConfidence = 0.999999
)

// Options size a sketch. Start from DefaultOptions: zero is not a default.
type Options struct {
	// Counters is how many leaders are listed, from 1 to 100,000.
	Counters int
	// Error is the overestimate to allow, as a share of the total weight: at least 0.00001 and below
	// 1. Each row has ceil(e / Error) cells.
	Error float64
	// Confidence is the probability that an item is within Error: above 0 and at most 0.999999.
	// There are ceil(ln(1 / (1 - Confidence))) rows.
	Confidence float64
}

// DefaultOptions give 100 leaders and 5 rows of 2,719 cells.
func DefaultOptions() Options { return Options{Counters: 100, Error: 0.001, Confidence: 0.99} }

// Validate names the first option that is out of range.
func (o Options) Validate() error {
	if err := counters.CheckRange("counters", o.Counters, counters.MaxCapacity); err != nil {
		return err
	}
	if math.IsNaN(o.Error) || o.Error < minError || o.Error >= 1 {
		return fmt.Errorf("error is %v; it must be at least %.5f and below 1", o.Error, minError)
	}
	if math.IsNaN(o.Confidence) || o.Confidence <= 0 || o.Confidence > maxConfidence {
		return fmt.Errorf("confidence is %v; it must be above 0 and at most %v", o.Confidence, maxConfidence)
	}
	return nil
}

func (o Options) width() int { return int(math.Ceil(math.E / o.Error)) }

func (o Options) depth() int { return int(math.Ceil(-math.Log1p(-o.Confidence))) }

func (o Options) checkSame(other Options) error {
	return cmp.Or(
		counters.CheckSame("counters", o.Counters, other.Counters),
		counters.CheckSame("error", o.Error, other.Error),
		counters.CheckSame("confidence", o.Confidence, other.Confidence),
	)
}
