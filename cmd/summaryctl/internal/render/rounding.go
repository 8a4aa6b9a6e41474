package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/exact"
)

// significant rounds to so many digits.
func significant(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return rounded
}

// wholeDigits counts the digits before the point. It is 0 or less for a size under 1.
func wholeDigits(x float64) int { return int(math.Floor(math.Log10(math.Abs(x)))) + 1 }

// supported rounds a quantile of so many rows to the digit at which its bounds start to matter, but keeps
// three, which any sketch of the default accuracy has nearly right. One that is exact stays as it is.
func supported(q *summaryv1.Quantile, count uint64) float64 {
	ranks := 0
	between := exact.Interpolate(q.GetQuantile(), count, func(uint64) float64 {
		ranks++
		return [...]float64{q.GetLow(), q.GetHigh()}[min(ranks-1, 1)]
	})
	if q.GetValue() == between.Value || q.GetValue() == 0 || q.GetLow() == q.GetHigh() {
		return q.GetValue()
	}
	return significant(q.GetValue(), max(3, wholeDigits(q.GetValue())-wholeDigits((q.GetHigh()-q.GetLow())/2)+1))
}

// brief is a cell with a figure that people only compare. Unless it ends within seven digits it gets
// four, or all of those before the point.
func brief(x float64) Cell {
	if x == 0 || significant(x, 7) == significant(x, 13) {
		return Number(x)
	}
	return Quantity(x, fullText(significant(x, min(max(4, wholeDigits(x)), 17))))
}

// metricCell returns the way to write the values of a metric.
func metricCell(name string) func(float64) Cell {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "/"):
		return Number
	case strings.HasPrefix(name, "below:"):
		return func(share float64) Cell { return Quantity(share, percent(share, math.Floor)) }
	case strings.HasPrefix(name, "p"), name == "median", name == "rate":
		return brief
	default:
		return Number
	}
}

// change is a cell with the difference between two figures, if there are both, and its share of the earlier.
func change(later, earlier *float64) Cell {
	if later == nil || earlier == nil {
		return Cell{}
	}
	difference := *later - *earlier
	text := brief(difference).text
	if difference > 0 {
		text = "+" + text
	}
	if difference != 0 && *earlier > 0 {
		text += fmt.Sprintf(" (%+.0f%%)", 100*difference / *earlier)
	}
	return Quantity(difference, text)
}

// shareCell rounds a share down and its bounds outward, so that it never seems to meet an objective that it misses.
func shareCell(s *summaryv1.Share) Cell {
	text := percent(s.GetShare(), math.Floor)
	if s.GetLow() != s.GetHigh() {
		text += " (" + percent(s.GetLow(), math.Floor) + " to " + percent(s.GetHigh(), math.Ceil) + ")"
	}
	return Quantity(s.GetShare(), text)
}

func pointsCell(difference float64) Cell {
	return Quantity(difference, fmt.Sprintf("%+.2f points", 100*difference))
}

// percent has two decimals, or as many as tell a share from none and from all.
func percent(share float64, round func(float64) float64) string {
	decimals := 2
	if margin := min(math.Abs(share), 1-math.Abs(share)); margin > 0 {
		decimals = min(max(decimals, 1-wholeDigits(100*margin)), 10)
	}
	scale := math.Pow10(decimals)
	// The product may be just off a whole number that the share stands for.
	return strconv.FormatFloat(round(significant(100*share*scale, 15))/scale, 'f', decimals, 64) + "%"
}
