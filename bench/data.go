package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/workload"
)

const (
	keys      = 1_000_000
	usualSkew = 1.1
	batchRows = 1000
	inFlight  = 16
	// learningRate is the step of the running median.
	learningRate = 0.7
)

// items is a stream, and the exact figures that answers about it are checked against.
type items struct {
	rows     []string
	top      string
	topCount uint64
	distinct int
}

func newItems(stream workload.Stream, n int) items {
	counts := make([]uint64, keys)
	var d items
	d.rows = workload.Stream(func() int {
		key := stream()
		if counts[key]++; counts[key] == 1 {
			d.distinct++
		}
		return key
	}).Items(n)
	d.topCount = slices.Max(counts)
	d.top = workload.Item(slices.Index(counts, d.topCount))
	return d
}

func usualItems(n int) items { return newItems(workload.Zipf(1, keys, usualSkew), n) }

func (d items) checkTop(item string) error {
	if item != d.top {
		return fmt.Errorf("the top item is %q; want %q", item, d.top)
	}
	return nil
}

func (d items) checkBounds(item string, low, high uint64) error {
	if item == d.top && (low > d.topCount || high < d.topCount) {
		return fmt.Errorf("the top item's count is %d to %d; the truth is %d", low, high, d.topCount)
	}
	return d.checkTop(item)
}

func (d items) checkResult(result *summaryv1.Result) error {
	if err := checkCount(result.GetCount(), len(d.rows)); err != nil {
		return err
	}
	if len(result.GetTop()) == 0 {
		return d.checkTop("")
	}
	top := result.GetTop()[0]
	return d.checkBounds(top.GetItem(), top.GetLow(), top.GetHigh())
}

// values is a stream of numbers that look like latencies in milliseconds, and its exact figures.
type values struct {
	rows   []float64
	median float64
	// walked is where stochastic averaging ends.
	walked float64
}

func newValues(n int) values {
	random := rand.New(rand.NewPCG(1, 0))
	d := values{rows: make([]float64, n)}
	for i := range d.rows {
		value := math.Round(1000*math.Exp(3+random.NormFloat64())) / 1000
		d.rows[i] = value
		switch {
		case i == 0:
			d.walked = value
		case value > d.walked:
			d.walked += learningRate
		case value < d.walked:
			d.walked -= learningRate
		}
	}
	sorted := slices.Sorted(slices.Values(d.rows))
	d.median = (sorted[(n-1)/2] + sorted[n/2]) / 2
	return d
}

// checkWalk allows for rounding, which can turn a tie into a step.
func (d values) checkWalk(estimate float64) error {
	return checkNear("the running median", estimate, d.walked, 2*learningRate)
}

func (d values) checkResult(result *summaryv1.Result) error {
	if err := checkCount(result.GetCount(), len(d.rows)); err != nil {
		return err
	}
	if len(result.GetQuantiles()) == 0 {
		return d.checkWalk(result.GetMedian().GetEstimate())
	}
	return checkNear("the median", result.GetQuantiles()[0].GetValue(), d.median, 0.0101*d.median)
}

func checkCount(got uint64, want int) error {
	if got != uint64(want) {
		return fmt.Errorf("the count is %d; want %d", got, want)
	}
	return nil
}

func checkNear(what string, got, want, tolerance float64) error {
	if math.Abs(got-want) <= tolerance {
		return nil
	}
	return fmt.Errorf("%s is %g; want %g, give or take %g", what, got, want, tolerance)
}
