package render

import (
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/figures"
	"github.com/summaryd/summaryd/internal/notation"
)

// maxWide is the most quantiles and shares that get a column each. More get a row each.
const maxWide = 10

type result = *summaryv1.Result

// column is one of the table that has a row for each result.
type column struct {
	name string
	cell func(result) Cell
	// change, if set, writes the difference from the earlier answer.
	change func(later, earlier result) Cell
}

func (h heading) fitsColumns() bool { return len(h.GetQuantiles())+len(h.GetBelow()) <= maxWide }

// resultTable has a row for each result. Quantiles come before the range, which is mostly the same for all.
func resultTable(about heading, results []result) *Table {
	span := []column{{name: "START", cell: about.start}, {name: "END", cell: about.end}}
	var wide []column
	if i := slices.IndexFunc(results, hasQuantiles); i >= 0 && about.fitsColumns() {
		wide = wideColumns(results[i])
	}
	columns := figureColumns(wide, about.GetVersus() != nil)
	columns = slices.Insert(columns, 1, sortColumns(about, columns)...)
	switch {
	case wide == nil:
		columns = slices.Concat(span, columns)
	case about.GetInterval() != nil:
		columns = slices.Concat(span[:1], columns)
	default:
		columns = slices.Concat(columns, span)
	}
	table := NewTable(slices.Clone(about.by)...)
	for _, c := range columns {
		table.header = append(table.header, c.name, "CHANGE")
	}
	for _, r := range results {
		row := about.labels(r)
		for _, c := range columns {
			var change Cell
			if r.Earlier != nil && c.change != nil {
				change = c.change(r, r.Earlier)
			}
			row = append(row, c.cell(r), change)
		}
		table.Add(row...)
	}
	return table
}

func hasQuantiles(r result) bool { return len(r.GetQuantiles()) > 0 }

// figureColumns has the count, then any wide columns, then the other figures. Beside wide columns it has
// only the brief ones, and leaves even those out to make room for changes.
func figureColumns(wide []column, compares bool) (columns []column) {
	for i, f := range figures.All {
		if f.Column == "" || i > 0 && wide != nil && (compares || !f.Brief) {
			continue
		}
		c := column{name: f.Column, cell: func(r result) Cell { return figureCell(f.Of(r)) }}
		if wide != nil && f.Column == "MEAN" {
			c.cell = func(r result) Cell { return Optional(numberOf(f.Of(r)), brief) }
		}
		if f.Compared {
			c.change = func(later, earlier result) Cell { return change(numberOf(f.Of(later)), numberOf(f.Of(earlier))) }
		}
		columns = append(columns, c)
	}
	return slices.Insert(columns, 1, wide...)
}

func numberOf(value figures.Value) *float64 {
	if value.Type == figures.None {
		return nil
	}
	return &value.Number
}

// wideColumns has one for each quantile and share of a result. Every other that has rows has the same.
func wideColumns(sample result) (columns []column) {
	for i, q := range sample.GetQuantiles() {
		value := func(r result) *float64 {
			if !hasQuantiles(r) {
				return nil
			}
			return new(supported(r.GetQuantiles()[i], r.GetCount()))
		}
		columns = append(columns, column{
			name:   strings.ToUpper(notation.Percentile(q.GetQuantile())),
			cell:   func(r result) Cell { return Optional(value(r), quantileCell(r, i)) },
			change: func(later, earlier result) Cell { return change(value(later), value(earlier)) },
		})
	}
	for i, s := range sample.GetBelow() {
		columns = append(columns, column{
			name: strings.ToUpper(notation.Below(s.GetValue())),
			cell: func(r result) Cell {
				if !hasQuantiles(r) {
					return Cell{}
				}
				return shareCell(r.GetBelow()[i])
			},
			change: func(later, earlier result) Cell {
				if !hasQuantiles(later) || !hasQuantiles(earlier) {
					return Cell{}
				}
				return pointsCell(later.GetBelow()[i].GetShare() - earlier.GetBelow()[i].GetShare())
			},
		})
	}
	return columns
}

// quantileCell leaves a value that came straight from a row unrounded.
func quantileCell(r result, i int) func(float64) Cell {
	if hasQuantiles(r) && r.GetQuantiles()[i].GetLow() == r.GetQuantiles()[i].GetHigh() {
		return exactly
	}
	return Number
}

// sortColumns has the figure that the groups are sorted by, unless another column shows it.
func sortColumns(about heading, shown []column) []column {
	name := strings.ToUpper(about.GetSort())
	figure, isChange := strings.CutPrefix(name, "CHANGE:")
	if name == "" || about.GetInterval() != nil || slices.ContainsFunc(shown, func(c column) bool { return c.name == figure && (!isChange || c.change != nil) }) {
		return nil
	}
	return []column{{name: name, cell: func(r result) Cell { return Optional(r.SortValue, metricCell(figure)) }}}
}

// LabelValues lays out the values of a label.
func LabelValues(label string, reply *summaryv1.ListLabelValuesResponse) *Table {
	table := NewTable(label, "COUNT")
	for _, value := range reply.GetValues() {
		table.Add(Text(value.GetValue()), Count(value.GetCount()))
	}
	return table
}
