package render

import (
	"cmp"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// figure is a column of the table that has one row for each result.
type figure struct {
	name string
	cell func(*summaryv1.Result) Cell
}

var figures = []figure{
	{"COUNT", func(r *summaryv1.Result) Cell { return Count(r.GetCount()) }},
	{"DISTINCT", distinctCell},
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

func distinctCell(result *summaryv1.Result) Cell {
	if result.GetDistinct() == nil {
		return Cell{}
	}
	return Count(result.GetDistinct().GetEstimate())
}

// Answer lays out the answer to a query: quantiles, top items and counted items, then the figures
// of each result. Every row starts with the labels of its group, and its interval if there are any.
func Answer(request *summaryv1.QueryRequest, answer *summaryv1.QueryResponse) []*Table {
	by, clock := groupLabels(request.GetSelection()), clockOf(request.GetInterval())
	table := func(header ...string) *Table { return NewTable(slices.Concat(by, []string{"START"}, header)...) }
	quantiles := table("QUANTILE", "VALUE", "LOW", "HIGH")
	top := table("ITEM", "ESTIMATE", "LOW", "HIGH", "CERTAIN")
	counted := table("COUNT_OF", "ESTIMATE", "LOW", "HIGH")
	totals := table(slices.Concat([]string{"END"}, mapSlice(figures, func(f figure) string { return f.name }))...)
	for _, result := range answer.GetResults() {
		labels := labelCells(by, result.GetLabels())
		start := cmp.Or(clock(result.GetStart()), optional(result.BinStart, Number))
		end := cmp.Or(clock(result.GetEnd()), optional(result.BinEnd, Number))
		totals.Add(slices.Concat(labels, []Cell{start, end}, mapSlice(figures, func(f figure) Cell { return f.cell(result) }))...)
		if request.GetInterval() == nil {
			start = Cell{}
		}
		add := func(to *Table, cells ...Cell) { to.Add(slices.Concat(labels, []Cell{start}, cells)...) }
		for _, q := range result.GetQuantiles() {
			add(quantiles, Number(q.GetQuantile()), Number(q.GetValue()), Number(q.GetLow()), Number(q.GetHigh()))
		}
		for _, item := range result.GetTop() {
			add(top, append(itemCells(item), Bool(item.GetCertain()))...)
		}
		for _, item := range result.GetFrequencies() {
			add(counted, itemCells(item)...)
		}
	}
	return []*Table{quantiles, top, counted, totals}
}

// groupLabels returns the labels that a selection groups by, each once.
func groupLabels(selection *summaryv1.Selection) (names []string) {
	for _, name := range selection.GetBy() {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func labelCells(names []string, labels map[string]string) []Cell {
	return mapSlice(names, func(name string) Cell { return Text(labels[name]) })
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
