package render

import (
	"cmp"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/figures"
)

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
	names, columns := figuresOf(layout)
	table := func(header ...string) *Table {
		return NewTable(slices.Concat(by, []string{"START", "END"}, header, names)...)
	}
	// The column with no name is for bars.
	tables := mapSlice(figures.Lists, func(l figures.List) *Table { return table(append(slices.Clip(l.Columns), "")...) })
	totals, none := table(), make([]Cell, len(columns))
	for _, result := range answer.GetResults() {
		labels := labelCells(by, result.GetLabels())
		values := mapSlice(columns, func(f figures.Figure) Cell { return figureCell(f.Of(result)) })
		span := []Cell{
			cmp.Or(clock(result.GetStart()), Optional(result.BinStart, Number)), cmp.Or(clock(result.GetEnd()), Optional(result.BinEnd, Number)),
		}
		before, after, listed := []Cell{{}, {}}, none, false
		if layout == Flat {
			before, after = span, values
		} else if request.GetInterval() != nil {
			before[0] = span[0]
		}
		for i, list := range figures.Lists {
			for _, row := range list.Rows(result) {
				cells := append(mapSlice(row.Values(), figureCell), bar(row.Bar, fullBar))
				tables[i].Add(slices.Concat(labels, before, cells, after)...)
				listed = true
			}
		}
		if layout != Flat || !listed {
			totals.Add(slices.Concat(labels, span, values)...)
		}
	}
	return slices.DeleteFunc(append(tables, totals), func(t *Table) bool { return len(t.rows) == 0 })
}

// figuresOf returns the figures that a layout shows, and their names.
func figuresOf(layout Layout) (names []string, shown []figures.Figure) {
	for _, figure := range figures.All {
		name := figure.Column
		if layout == Flat {
			name = figure.CSV
		}
		if name != "" {
			names = append(names, name)
			shown = append(shown, figure)
		}
	}
	return names, shown
}

func figureCell(value figures.Value) Cell {
	switch value.Type {
	case figures.None:
		return Cell{}
	case figures.Text, figures.YesNo:
		return Text(value.Text)
	case figures.Count:
		return Count(value.Count)
	case figures.Number:
		return Number(value.Number)
	default:
		return exactly(value.Number)
	}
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

func mapSlice[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, element := range from {
		to[i] = convert(element)
	}
	return to
}
