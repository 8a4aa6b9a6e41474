package render

import (
	"math"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const barWidth = 24

// bar is solid as far as an item's low, and shaded on to its high. A full one stands for most,
// which is 0 for no bar.
func bar(item *summaryv1.ItemCount, most uint64) Cell {
	if item == nil || most == 0 {
		return Cell{}
	}
	columns := func(n uint64) int { return int(math.Round(barWidth * (float64(n) / float64(most)))) }
	length, doubt := columns(item.GetHigh()), columns(item.GetHigh()-item.GetLow())
	if length == 0 {
		return Text("▏")
	}
	return Text(strings.Repeat("█", length-doubt) + strings.Repeat("░", doubt))
}

// highest returns the largest high of all the lists, so that their bars share a scale.
func highest(results []*summaryv1.Result) (most uint64) {
	for _, result := range results {
		for _, item := range result.GetTop() {
			most = max(most, item.GetHigh())
		}
	}
	return most
}
