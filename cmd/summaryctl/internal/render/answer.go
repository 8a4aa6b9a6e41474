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
	// Plain is a table for each list of items, then one with a row for each result.
	Plain Layout = iota
	// WithBars is Plain, with a bar beside each top item.
	WithBars
	// Flat has a row for each element of every list, and repeats the result's figures so that each stands alone.
	Flat
)

// Answer lays out the answer to a query. Every row starts with the labels of its group, and its
// interval if there are any.
func Answer(request *summaryv1.QueryRequest, answer *summaryv1.QueryResponse, layout Layout) []*Table {
	about, results := newHeading(request), answer.GetResults()
	var tables []*Table
	if layout == Flat {
		tables = flatTables(about, results)
	} else {
		tables = append(listTables(about, results, layout), resultTable(about, results))
	}
	return slices.DeleteFunc(tables, func(t *Table) bool { return len(t.rows) == 0 })
}

// heading gives the cells that say what a result is about.
type heading struct {
	*summaryv1.QueryRequest
	by    []string
	clock clock
}

func newHeading(request *summaryv1.QueryRequest) heading {
	return heading{request, groupLabels(request.GetSelection()), clockOf(request.GetInterval())}
}

func (h heading) labels(r *summaryv1.Result) []Cell { return labelCells(h.by, r.GetLabels()) }

func (h heading) start(r *summaryv1.Result) Cell {
	return cmp.Or(h.clock(r.GetStart()), Optional(r.BinStart, Number))
}

func (h heading) end(r *summaryv1.Result) Cell {
	return cmp.Or(h.clock(r.GetEnd()), Optional(r.BinEnd, Number))
}

// listTables has a table for each list that is not in the columns of resultTable.
func listTables(about heading, results []*summaryv1.Result, layout Layout) (tables []*Table) {
	var fullBar uint64
	if layout == WithBars {
		fullBar = highest(results)
	}
	for _, list := range figures.Lists {
		if list.Wide && about.fitsColumns() {
			continue
		}
		// The column with no name is for bars.
		table := NewTable(slices.Concat(about.by, []string{"START"}, list.Columns, []string{""})...)
		for _, result := range results {
			var start Cell
			if about.GetInterval() != nil {
				start = about.start(result)
			}
			for _, row := range list.Rows(result) {
				table.Add(slices.Concat(about.labels(result), []Cell{start}, mapSlice(row.Values(), figureCell), []Cell{bar(row.Bar, fullBar)})...)
			}
		}
		tables = append(tables, table)
	}
	return tables
}

// flatTables has a table for each list, and one for the results that have no element in any.
func flatTables(about heading, results []*summaryv1.Result) []*Table {
	columns := slices.DeleteFunc(slices.Clone(figures.All), func(f figures.Figure) bool { return f.CSV == "" })
	names := mapSlice(columns, func(f figures.Figure) string { return f.CSV })
	table := func(header []string) *Table {
		return NewTable(slices.Concat(about.by, []string{"START", "END", "EARLIER"}, header, names)...)
	}
	tables, unlisted := mapSlice(figures.Lists, func(l figures.List) *Table { return table(l.Columns) }), table(nil)
	add := func(result *summaryv1.Result, earlier Cell) {
		before := append(about.labels(result), about.start(result), about.end(result), earlier)
		values := mapSlice(columns, func(f figures.Figure) Cell { return figureCell(f.Of(result)) })
		listed := false
		for i, list := range figures.Lists {
			for _, row := range list.Rows(result) {
				tables[i].Add(slices.Concat(before, mapSlice(row.Values(), figureCell), values)...)
				listed = true
			}
		}
		if !listed {
			unlisted.Add(slices.Concat(before, values)...)
		}
	}
	for _, result := range results {
		if result.Earlier == nil {
			add(result, Cell{})
		} else {
			add(result, Bool(false))
			add(result.Earlier, Bool(true))
		}
	}
	return append(tables, unlisted)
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
