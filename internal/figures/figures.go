// Package figures describes what a result holds, for tables, CSV, metrics and pages alike.
package figures

import (
	"math"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Type says how a value is written.
type Type int

// An Exact number came from a row, and is not rounded. A Rank is the q of a quantile.
const (
	None Type = iota
	Text
	YesNo
	Count
	Number
	Exact
	Rank
)

// Value is a figure of one result. The zero Value is none, which is not 0. A Count has a Number too.
type Value struct {
	Type   Type
	Text   string
	Count  uint64
	Number float64
}

func count(n uint64) Value { return Value{Type: Count, Count: n, Number: float64(n)} }

func number(x float64) Value { return Value{Type: Number, Number: x} }

func exact(x float64) Value { return Value{Type: Exact, Number: x} }

// Figure is one number of a result. It is left out wherever it has no name.
type Figure struct {
	// Column and CSV are its names in summaryctl, Title on a page, and Metric for Prometheus.
	Column, CSV, Title, Metric string
	// Help describes the metric.
	Help string
	// Compared says that people see its change beside it, and Brief that they see it beside quantiles too.
	Compared, Brief bool

	has   func(result) bool
	value func(result) Value
}

type result = *summaryv1.Result

// Of returns the figure's value in a result, which may have none.
func (f Figure) Of(r *summaryv1.Result) Value {
	if !f.has(r) {
		return Value{}
	}
	return f.value(r)
}

// All has every figure, in the order of the columns.
var All = []Figure{
	{
		Column: "COUNT", CSV: "COUNT", Title: "Count", Metric: "count", Compared: true, Help: "The total weight of the selected rows.",
		has: func(result) bool { return true }, value: func(r result) Value { return count(r.GetCount()) },
	},
	{
		Column: "DISTINCT", CSV: "DISTINCT", Title: "Distinct", Metric: "distinct", Compared: true, Help: "The number of different items, to about 1%.",
		has: func(r result) bool { return r.Distinct != nil }, value: func(r result) Value { return count(r.Distinct.Estimate) },
	},
	{
		Column: "UNLISTED_HIGH", CSV: "UNLISTED_HIGH", Title: "Unlisted at most", Metric: "unlisted_high", Help: "No item missing from the top list weighs more.",
		has: func(r result) bool { return r.UnlistedHigh != nil }, value: func(r result) Value { return count(*r.UnlistedHigh) },
	},
	{
		Column: "RELIABILITY", CSV: "RELIABILITY", Title: "Reliability", Metric: "reliability", Help: "1 for a clean hybrid sketch, falling to 0 as it fills.",
		has: func(r result) bool { return r.Reliability != nil }, value: func(r result) Value { return number(*r.Reliability) },
	},

	// A page leads with the mean and its spread.
	{Title: "Mean", has: hasStats, value: func(r result) Value { return number(r.Stats.Mean) }},
	{Title: "Std. deviation", has: hasStats, value: func(r result) Value { return number(math.Sqrt(r.Stats.Variance)) }},
	stat("SUM", "", number, (*summaryv1.Stats).GetSum),
	stat("MIN", "Min", exact, (*summaryv1.Stats).GetMin),
	stat("MAX", "Max", exact, (*summaryv1.Stats).GetMax),
	stat("MEAN", "", number, (*summaryv1.Stats).GetMean),
	stat("VARIANCE", "", number, (*summaryv1.Stats).GetVariance),
	stat("LAST", "", exact, (*summaryv1.Stats).GetLast),
	{Title: "Sum", has: hasStats, value: func(r result) Value { return number(r.Stats.Sum) }},

	// People see a median's bounds beside it, and a balance only where there are steps to balance.
	// Programs find its first three columns in one place.
	{Column: "ESTIMATE", CSV: "ESTIMATE", Metric: "median", Compared: true, Help: "The estimate of the median.", has: hasMedian, value: median},
	{Title: "Median", has: hasBounds, value: median},
	{Title: "Running estimate", has: isRunning, value: median},
	{Column: "LOW", Title: "At least", Metric: "median_low", Help: "The lower bound of the median.", has: hasBounds, value: medianLow},
	{Column: "HIGH", Title: "At most", Metric: "median_high", Help: "The upper bound of the median.", has: hasBounds, value: medianHigh},
	{Column: "CURRENT", CSV: "CURRENT", Title: "Current", has: hasMedian, value: func(r result) Value { return exact(r.Median.Current) }},
	{Column: "BALANCE", Title: "Balance", has: isRunning, value: balance},
	{CSV: "BALANCE", has: hasMedian, value: balance},
	{CSV: "LOW", has: hasBounds, value: medianLow},
	{CSV: "HIGH", has: hasBounds, value: medianHigh},

	{
		CSV: "SORT_VALUE", Metric: "sort_value", Help: "The figure that the groups are sorted by.",
		has: func(r result) bool { return r.SortValue != nil }, value: func(r result) Value { return number(*r.SortValue) },
	},
}

func stat(column, title string, as func(float64) Value, get func(*summaryv1.Stats) float64) Figure {
	name := strings.ToLower(column)
	return Figure{
		Column: column, CSV: column, Title: title, Metric: name, Help: "The " + name + " of the selected values.",
		Compared: name == "sum" || name == "mean", Brief: name != "variance" && name != "last",
		has: hasStats, value: func(r result) Value { return as(get(r.Stats)) },
	}
}

func hasStats(r result) bool  { return r.Stats != nil }
func hasMedian(r result) bool { return r.Median != nil }
func hasBounds(r result) bool { return hasMedian(r) && r.Median.Low != nil }
func isRunning(r result) bool { return hasMedian(r) && !hasBounds(r) }

func median(r result) Value     { return number(r.Median.GetEstimate()) }
func medianLow(r result) Value  { return number(r.Median.GetLow()) }
func medianHigh(r result) Value { return number(r.Median.GetHigh()) }
func balance(r result) Value    { return number(r.Median.GetBalance()) }
