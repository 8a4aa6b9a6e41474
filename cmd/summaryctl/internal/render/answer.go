package render

import (
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// figure is a column of the table that has one row for each result.
type figure struct {
	name string
	cell func(*summaryv1.Result) Cell
}

var figures = []figure{
	{"START", func(r *summaryv1.Result) Cell { return Time(r.GetStart()) }},
	{"END", func(r *summaryv1.Result) Cell { return Time(r.GetEnd()) }},
	{"START", func(r *summaryv1.Result) Cell { return optional(r.BinStart, Number) }},
	{"END", func(r *summaryv1.Result) Cell { return optional(r.BinEnd, Number) }},
	{"COUNT", func(r *summaryv1.Result) Cell { return Count(r.GetCount()) }},
	{"UNLISTED_HIGH", func(r *summaryv1.Result) Cell { return optional(r.UnlistedHigh, Count) }},
	{"RELIABILITY", func(r *summaryv1.Result) Cell { return optional(r.Reliability, Number) }},
	{"ESTIMATE", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetEstimate)},
	{"CURRENT", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetCurrent)},
	{"BALANCE", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetBalance)},
	{"SUM", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetSum)},
	{"MIN", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMin)},
	{"MAX", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMax)},
	{"MEAN", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMean)},
	{"VARIANCE", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetVariance)},
	{"LAST", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetLast)},
}

// within reads a number from a part of a result. Without the part there is no value, not a 0.
func within[Part any](part func(*summaryv1.Result) *Part, number func(*Part) float64) func(*summaryv1.Result) Cell {
	return func(result *summaryv1.Result) Cell {
		if part(result) == nil {
			return Cell{}
		}
		return Number(number(part(result)))
	}
}

// Answer lays out the answer to a query: quantiles, top items and counted items, then the figures
// of each group. Every row starts with the labels of its group.
func Answer(request *summaryv1.QueryRequest, answer *summaryv1.QueryResponse) []*Table {
	by := groupLabels(request)
	table := func(header ...string) *Table { return NewTable(slices.Concat(by, header)...) }
	quantiles := table("QUANTILE", "VALUE", "LOW", "HIGH")
	top := table("ITEM", "ESTIMATE", "LOW", "HIGH", "CERTAIN")
	counted := table("COUNT_OF", "ESTIMATE", "LOW", "HIGH")
	totals := table(mapSlice(figures, func(f figure) string { return f.name })...)
	for _, result := range answer.GetResults() {
		labels := mapSlice(by, func(name string) Cell { return Text(result.GetLabels()[name]) })
		add := func(to *Table, cells ...Cell) { to.Add(slices.Concat(labels, cells)...) }
		for _, q := range result.GetQuantiles() {
			add(quantiles, Number(q.GetQuantile()), Number(q.GetValue()), Number(q.GetLow()), Number(q.GetHigh()))
		}
		for _, item := range result.GetTop() {
			add(top, append(itemCells(item), Bool(item.GetCertain()))...)
		}
		for _, item := range result.GetFrequencies() {
			add(counted, itemCells(item)...)
		}
		add(totals, mapSlice(figures, func(f figure) Cell { return f.cell(result) })...)
	}
	return []*Table{quantiles, top, counted, totals}
}

// groupLabels returns the labels that a query groups by, each once.
func groupLabels(request *summaryv1.QueryRequest) (names []string) {
	for _, name := range request.GetSelection().GetBy() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func itemCells(item *summaryv1.ItemCount) []Cell {
	return []Cell{Text(item.GetItem()), Count(item.GetEstimate()), Count(item.GetLow()), Count(item.GetHigh())}
}

func mapSlice[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}
