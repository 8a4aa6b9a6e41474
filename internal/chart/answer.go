package chart

import (
	"slices"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Answer draws the answer to a query: a quantile curve, top lists or, for the other kinds, a bar
// for each result. Times are written in the zone. A curve has a point for each quantile in the
// reply; see WithCurves.
func Answer(title string, reply *summaryv1.QueryResponse, zone *time.Location) *Chart {
	c, a := &Chart{title: title}, newAnswer(reply, zone)
	switch {
	case len(a.results) == 0:
	case len(a.results[0].GetQuantiles()) > 0:
		c.addCurves(a)
	case len(a.results[0].GetTop())+len(a.results[0].GetFrequencies()) > 0:
		c.addTopLists(a)
	default:
		c.addFigures(a)
	}
	var count float64
	for _, result := range a.results {
		count += float64(result.GetCount())
	}
	c.subtitle = joined(c.subtitle, "count "+numberText(count), a.span)
	return c.finish(reply.GetUnreachable())
}

// answer is the results of a reply that have rows.
type answer struct {
	results []*summaryv1.Result
	zone    *time.Location
	// span is what all the results cover or, if they differ, just the zone.
	span      string
	intervals bool
}

func newAnswer(reply *summaryv1.QueryResponse, zone *time.Location) answer {
	all := reply.GetResults()
	a := answer{zone: zone, results: slices.DeleteFunc(slices.Clone(all), func(r *summaryv1.Result) bool { return r.GetCount() == 0 })}
	// A group has several results only if they are intervals.
	a.intervals = len(all) > 1 && labelText(all[0].GetLabels()) == labelText(all[1].GetLabels())
	if len(all) == 0 {
		return a
	}
	a.span = spanText(all[0], zone)
	if slices.ContainsFunc(all, func(r *summaryv1.Result) bool { return spanText(r, zone) != a.span }) {
		a.span = ""
	}
	if all[0].GetStart() != nil && (a.span != "" || a.intervals) {
		a.span = joined(a.span, zone.String())
	}
	return a
}

// name tells a result from the others. It is "" for the only one of an ungrouped query.
func (a answer) name(result *summaryv1.Result) string {
	if a.intervals {
		return joined(labelText(result.GetLabels()), spanText(result, a.zone))
	}
	return labelText(result.GetLabels())
}

// heaviest returns up to n results, and notes any that it leaves out.
func (c *Chart) heaviest(a answer, n int) []*summaryv1.Result {
	kept := largest(a.results, n, func(r *summaryv1.Result) float64 { return float64(r.GetCount()) })
	c.noteCut(len(kept), len(a.results), "the highest counts")
	return kept
}
