package render

import (
	"cmp"
	"math"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// figure is a column of the table that has one row for each result.
type figure struct {
	name string
	cell func(*summaryv1.Result) Cell
}

// figuresOf returns the figures that a layout shows. People see a median's bounds beside it, and a
// balance only where there are steps to balance. Programs find its first three columns in one place.
func figuresOf(layout Layout) []figure {
	if layout == Flat {
		return slices.Concat(commonFigures, []figure{medianEstimate, medianCurrent, medianBalance, medianLow, medianHigh})
	}
	return slices.Concat(commonFigures, []figure{medianEstimate, medianLow, medianHigh, medianCurrent, runningBalance})
}

var (
	medianEstimate = figure{"ESTIMATE", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetEstimate, Number)}
	medianCurrent  = figure{"CURRENT", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetCurrent, exactly)}
	medianBalance  = figure{"BALANCE", within((*summaryv1.Result).GetMedian, (*summaryv1.Median).GetBalance, Number)}
	medianLow      = figure{"LOW", within(boundedMedian, (*summaryv1.Median).GetLow, Number)}
	medianHigh     = figure{"HIGH", within(boundedMedian, (*summaryv1.Median).GetHigh, Number)}
	runningBalance = figure{"BALANCE", within(runningMedian, (*summaryv1.Median).GetBalance, Number)}
)

func boundedMedian(result *summaryv1.Result) *summaryv1.Median {
	if median := result.GetMedian(); median != nil && median.Low != nil {
		return median
	}
	return nil
}

func runningMedian(result *summaryv1.Result) *summaryv1.Median {
	if boundedMedian(result) != nil {
		return nil
	}
	return result.GetMedian()
}

var commonFigures = []figure{
	{"COUNT", func(r *summaryv1.Result) Cell { return Count(r.GetCount()) }},
	{"DISTINCT", distinctCell},
	{"UNLISTED_HIGH", func(r *summaryv1.Result) Cell { return Optional(r.UnlistedHigh, Count) }},
	{"RELIABILITY", func(r *summaryv1.Result) Cell { return Optional(r.Reliability, Number) }},
	{"SUM", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetSum, Number)},
	{"MIN", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMin, exactly)},
	{"MAX", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMax, exactly)},
	{"MEAN", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetMean, Number)},
	{"VARIANCE", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetVariance, Number)},
	{"LAST", within((*summaryv1.Result).GetStats, (*summaryv1.Stats).GetLast, exactly)},
}

// within reads a number from a part of a result. Without the part there is no value, not a 0.
func within[Part any](part func(*summaryv1.Result) *Part, number func(*Part) float64, cell func(float64) Cell) func(*summaryv1.Result) Cell {
	return func(result *summaryv1.Result) Cell {
		if part(result) == nil {
			return Cell{}
		}
		return cell(number(part(result)))
	}
}

func distinctCell(result *summaryv1.Result) Cell {
	if result.GetDistinct() == nil {
		return Cell{}
	}
	return Count(result.GetDistinct().GetEstimate())
}

// list is a table that has several rows for each result.
type list struct {
	header []string
	rows   func(*summaryv1.Result) [][]Cell
}

// lists returns the quantiles, the top items and the counted items. The top items get bars, if
// there is a count that fills one.
func lists(fullBar uint64) []list {
	return []list{
		{[]string{"QUANTILE", "VALUE", "LOW", "HIGH"}, func(r *summaryv1.Result) [][]Cell {
			return mapSlice(r.GetQuantiles(), quantileCells)
		}},
		{[]string{"ITEM", "ESTIMATE", "LOW", "HIGH", "CERTAIN", ""}, func(r *summaryv1.Result) [][]Cell {
			return mapSlice(r.GetTop(), func(item *summaryv1.ItemCount) []Cell {
				return append(itemCells(item), Bool(item.GetCertain()), bar(item, fullBar))
			})
		}},
		{[]string{"COUNT_OF", "ESTIMATE", "LOW", "HIGH"}, func(r *summaryv1.Result) [][]Cell {
			return mapSlice(r.GetFrequencies(), itemCells)
		}},
	}
}

// Layout is a way to lay out the answer to a query.
type Layout int

const (
	// Plain is a table for each list, then one with the figures of each result.
	Plain Layout = iota
	// WithBars is Plain, with a bar beside each top item.
	WithBars
	// Flat repeats a result's figures on each row of its lists, so that every row stands alone.
	Flat
)

// Answer lays out the answer to a query: quantiles, top items and counted items, then the figures
// of each result. Every row starts with the labels of its group, and its interval if there are any.
func Answer(request *summaryv1.QueryRequest, answer *summaryv1.QueryResponse, layout Layout) []*Table {
	by, clock := groupLabels(request.GetSelection()), clockOf(request.GetInterval())
	var fullBar uint64
	if layout == WithBars {
		fullBar = highest(answer.GetResults())
	}
	figures := figuresOf(layout)
	lists, names := lists(fullBar), mapSlice(figures, func(f figure) string { return f.name })
	table := func(header ...string) *Table {
		return NewTable(slices.Concat(by, []string{"START", "END"}, header, names)...)
	}
	tables, totals, none := mapSlice(lists, func(l list) *Table { return table(l.header...) }), table(), make([]Cell, len(figures))
	for _, result := range answer.GetResults() {
		labels, values := labelCells(by, result.GetLabels()), mapSlice(figures, func(f figure) Cell { return f.cell(result) })
		span := []Cell{
			cmp.Or(clock(result.GetStart()), Optional(result.BinStart, Number)), cmp.Or(clock(result.GetEnd()), Optional(result.BinEnd, Number)),
		}
		before, after, listed := []Cell{{}, {}}, none, false
		if layout == Flat {
			before, after = span, values
		} else if request.GetInterval() != nil {
			before[0] = span[0]
		}
		for i, list := range lists {
			for _, row := range list.rows(result) {
				tables[i].Add(slices.Concat(labels, before, row, after)...)
				listed = true
			}
		}
		if layout != Flat || !listed {
			totals.Add(slices.Concat(labels, span, values)...)
		}
	}
	return slices.DeleteFunc(append(tables, totals), func(t *Table) bool { return len(t.rows) == 0 })
}

// quantileCells does not round bounds that are closer than any sketch's, since they are values
// from the rows.
func quantileCells(q *summaryv1.Quantile) []Cell {
	cell := Number
	if q.GetHigh()-q.GetLow() <= 1e-6*math.Abs(q.GetValue()) {
		cell = exactly
	}
	return []Cell{exactly(q.GetQuantile()), cell(q.GetValue()), cell(q.GetLow()), cell(q.GetHigh())}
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
