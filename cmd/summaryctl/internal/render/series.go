package render

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// Series lays out series with a row for each group and interval, and the metrics side by side.
func Series(request *summaryv1.QuerySeriesRequest, reply *summaryv1.QuerySeriesResponse) *Table {
	by, clock := groupLabels(request.GetSelection()), clockOf(request.GetInterval())
	table := NewTable()
	for group := range slices.Chunk(reply.GetSeries(), max(len(request.GetMetrics()), 1)) {
		table.header = slices.Concat(by, []string{"START", "BIN"}, metricColumns(group))
		labels := labelCells(by, group[0].GetLabels())
		for n, first := range group[0].GetPoints() {
			row := slices.Concat(labels, []Cell{clock(first.GetStart()), Optional(first.Bin, Number)})
			for _, series := range group {
				point := series.GetPoints()[n]
				row = append(row, Optional(point.Value, valueCell(series, point)), Optional(point.Derivative, Number), marks(point))
			}
			table.Add(row...)
		}
	}
	return table
}

// valueCell leaves a value that came straight from a row unrounded.
func valueCell(series *summaryv1.Series, point *summaryv1.Point) func(float64) Cell {
	if !point.GetFilled() && slices.Contains([]string{"min", "max", "last"}, series.GetMetric()) {
		return exactly
	}
	return metricCell(series.GetMetric())
}

func metricColumns(group []*summaryv1.Series) (names []string) {
	for _, series := range group {
		name, prefix := strings.ToUpper(series.GetMetric()), ""
		if len(group) > 1 {
			prefix = name + "_"
		}
		names = append(names, name, prefix+"DERIVATIVE", prefix+"MARKS")
	}
	return names
}

func marks(point *summaryv1.Point) Cell {
	words := printable.Marks(point)
	if words == nil {
		return Cell{}
	}
	return Text(strings.Join(words, ","))
}

// clock is a way to show times.
type clock func(*timestamppb.Timestamp) Cell

// clockOf returns that of an interval's zone.
func clockOf(interval *summaryv1.Interval) clock {
	zone, err := time.LoadLocation(interval.GetZone())
	return func(t *timestamppb.Timestamp) Cell {
		if t == nil || err != nil {
			return Time(t)
		}
		local := t.AsTime().In(zone)
		// RFC 3339 cannot write the odd seconds that some old offsets have.
		if _, offset := local.Zone(); offset%60 != 0 {
			return Time(t)
		}
		return Text(local.Format(time.RFC3339Nano))
	}
}
