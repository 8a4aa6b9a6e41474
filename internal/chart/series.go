package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

const maxMetrics = 4

var partialKey = key{ring, muted, "partial: rows may be missing"}

// Series draws a panel for each metric, and one for its derivative if the request asked for that,
// with a line for each group. Times are written in the zone.
func Series(title string, request *summaryv1.QuerySeriesRequest, reply *summaryv1.QuerySeriesResponse, zone *time.Location) *Chart {
	return SeriesOver(Backdrop{}, title, request, reply, zone)
}

// SeriesOver is Series, drawn over a backdrop.
func SeriesOver(backdrop Backdrop, title string, request *summaryv1.QuerySeriesRequest, reply *summaryv1.QuerySeriesResponse, zone *time.Location) *Chart {
	c, all := &Chart{title: title}, reply.GetSeries()
	if len(all) == 0 || len(all[0].GetPoints()) == 0 {
		return c.finish(reply.GetUnreachable())
	}
	c.subtitle = intervalText(request.GetInterval(), all[0].GetPoints()[0])
	metrics := max(1, len(request.GetMetrics()))
	groups := largest(slices.Collect(slices.Chunk(all, metrics)), len(palette), func(group []*summaryv1.Series) float64 {
		e := heights([]line{{points: seriesPoints(group[0], valueOf)}})
		return max(-e.low, e.high)
	})
	c.noteCut(len(groups), len(all)/metrics, "the highest peaks of "+all[0].GetMetric())
	if metrics > maxMetrics {
		c.Notef("Showing the first %d of %d metrics.", maxMetrics, metrics)
	}
	var panels []*linePanel
	add := func(heading string, metric int, read reading) {
		panel := &linePanel{heading: heading, x: seriesScale(all[0].GetPoints(), zone), under: backdrop.shadeGaps}
		for i, group := range groups {
			panel.lines = append(panel.lines, newLine(palette[i], seriesPoints(group[metric], read)))
		}
		for i, group := range groups {
			panel.lines = append(panel.lines, backdrop.earlierLine(palette[i], group[metric], read))
		}
		values := heights(panel.lines)
		if !values.any {
			panel.aside = "no values"
		}
		panel.y, panels = values.linear(4), append(panels, panel)
	}
	for metric, series := range all[:min(metrics, maxMetrics)] {
		add(series.GetMetric(), metric, valueOf)
		if request.GetDerivative() > 0 || request.GetCounter() {
			add(derivativeText(series.GetMetric(), request), metric, derivativeOf)
		}
	}
	c.legend = append(seriesLegend(groups), backdrop.legend()...)
	c.stack(panels)
	return c.finish(reply.GetUnreachable())
}

// reading takes one number from a point, if it is there, and says whether it rests on an invented one.
type reading func(*summaryv1.Point) (y *float64, invented bool)

func valueOf(p *summaryv1.Point) (*float64, bool)      { return p.Value, p.GetFilled() }
func derivativeOf(p *summaryv1.Point) (*float64, bool) { return p.Derivative, p.GetEstimated() }

func seriesPoints(series *summaryv1.Series, read reading) []point {
	points := make([]point, len(series.GetPoints()))
	for i, p := range series.GetPoints() {
		points[i] = point{x: position(p), y: math.NaN()}
		y, invented := read(p)
		if y != nil {
			points[i].y = *y
		}
		if p.GetReset_() {
			points[i].mark = triangle
		} else if invented || p.GetPartial() {
			points[i].mark = ring
		}
	}
	return points
}

func position(p *summaryv1.Point) float64 {
	if p.Bin != nil {
		return p.GetBin()
	}
	return millis(p.GetStart())
}

func seriesScale(points []*summaryv1.Point, zone *time.Location) scale {
	first, last := position(points[0]), position(points[len(points)-1])
	if points[0].Bin != nil {
		var bins extent
		bins.add(first, position(points[len(points)/2]), position(points[min(1, len(points)-1)]), last)
		s := bins.linear(7)
		s.caption = "start of bin"
		return s
	}
	width := millis(points[0].GetEnd()) - first
	if len(points) == 1 {
		first, last = first-width, last+width
	}
	return timeScale(first, last, width, zone)
}

func seriesLegend(groups [][]*summaryv1.Series) (keys []key) {
	var filled, partial, reset bool
	for i, group := range groups {
		if name := labelText(group[0].GetLabels()); name != "" {
			keys = append(keys, key{dash, palette[i], name})
		}
		for _, series := range group {
			filled = filled || slices.ContainsFunc(series.GetPoints(), (*summaryv1.Point).GetFilled)
			partial = partial || hasPartial(series)
			reset = reset || slices.ContainsFunc(series.GetPoints(), (*summaryv1.Point).GetReset_)
		}
	}
	if filled {
		keys = append(keys, key{ring, muted, "filled in, or worked out from such a point"})
	}
	if partial {
		keys = append(keys, partialKey)
	}
	if reset {
		keys = append(keys, key{triangle, muted, "counter reset"})
	}
	return keys
}

func hasPartial(series *summaryv1.Series) bool {
	return slices.ContainsFunc(series.GetPoints(), func(p *summaryv1.Point) bool { return p.GetPartial() && p.Value != nil })
}

func intervalText(interval *summaryv1.Interval, first *summaryv1.Point) string {
	unit := printable.Duration(first.GetEnd().AsTime().Sub(first.GetStart().AsTime()))
	if first.Bin != nil {
		unit = "bin"
	}
	switch length := interval.GetLength().(type) {
	case *summaryv1.Interval_Calendar:
		unit = printable.Enum(length.Calendar)
	case *summaryv1.Interval_Bin:
		unit = "bin of " + shortest(length.Bin)
	}
	return "A point for each " + unit
}

func derivativeText(metric string, request *summaryv1.QuerySeriesRequest) string {
	var text, per string
	switch order := request.GetDerivative(); {
	case request.GetCounter():
		text = "rise of the counter"
	case order > 1:
		text = fmt.Sprintf("derivative %d of %s", order, metric)
	}
	switch unit := request.GetPerUnit().(type) {
	case *summaryv1.QuerySeriesRequest_Per:
		per = ", per " + printable.Duration(unit.Per.AsDuration())
	case *summaryv1.QuerySeriesRequest_PerBin:
		per = ", per " + shortest(unit.PerBin)
	}
	return cmp.Or(text, "change in "+metric) + per
}
