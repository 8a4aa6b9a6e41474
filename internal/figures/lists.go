package figures

import (
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// List is a part of a result that has several rows.
type List struct {
	// Columns name a row's values in summaryctl, and Titles on a page, under Title.
	Columns, Titles []string
	Title           string
	// Metric has the estimates for Prometheus, with the key in Label. What is for its help.
	Metric, Label, What string
	// Wide says that summaryctl has a column for each row of it, where there are only a few.
	Wide bool
	Rows func(*summaryv1.Result) []Row
}

// Row is an estimate for a key, with its bounds.
type Row struct {
	Key, Estimate, Low, High Value
	More                     []Value
	// Bar is what to draw beside the row, if anything.
	Bar *summaryv1.ItemCount
}

// Values has one for each of the list's columns.
func (r Row) Values() []Value { return append([]Value{r.Key, r.Estimate, r.Low, r.High}, r.More...) }

// Lists has every list, in the order of summaryctl's tables.
var Lists = []List{
	{
		Columns: []string{"QUANTILE", "VALUE", "LOW", "HIGH"},
		Title:   "Quantiles", Titles: []string{"Quantile", "Value", "Low", "High"},
		Metric: "quantile", Label: "quantile", What: "a quantile", Wide: true,
		Rows: rowsOf(result.GetQuantiles, quantileRow),
	},
	{
		Columns: []string{"BELOW", "SHARE", "LOW", "HIGH"},
		Title:   "Shares", Titles: []string{"At or under", "Share", "Low", "High"},
		Metric: "below", Label: "le", What: "the share of rows at or under a value", Wide: true,
		Rows: rowsOf(result.GetBelow, shareRow),
	},
	{
		Columns: []string{"ITEM", "ESTIMATE", "LOW", "HIGH", "CERTAIN"},
		Title:   "Top items", Titles: []string{"Item", "Estimate", "Low", "High", "Certain"},
		Metric: "item", Label: "item", What: "an item's weight",
		Rows: rowsOf(result.GetTop, topRow),
	},
	{
		Columns: []string{"COUNT_OF", "ESTIMATE", "LOW", "HIGH"},
		Title:   "Counted items", Titles: []string{"Item", "Estimate", "Low", "High"},
		Metric: "item", Label: "item", What: "an item's weight",
		Rows: rowsOf(result.GetFrequencies, itemRow),
	},
	{
		Columns: []string{"MOVER", "CHANGE", "LOW", "HIGH"},
		Title:   "Movers", Titles: []string{"Item", "Change", "Low", "High"},
		Metric: "mover", Label: "item", What: "the change in an item's weight",
		Rows: rowsOf(result.GetMovers, moverRow),
	},
}

func rowsOf[T any](elements func(result) []T, row func(T) Row) func(result) []Row {
	return func(r result) (rows []Row) {
		for _, element := range elements(r) {
			rows = append(rows, row(element))
		}
		return rows
	}
}

// quantileRow takes bounds that are closer than any sketch's to be values from the rows.
func quantileRow(q *summaryv1.Quantile) Row {
	as := number
	if q.GetHigh()-q.GetLow() <= 1e-6*math.Abs(q.GetValue()) {
		as = exact
	}
	return Row{Key: Value{Type: Rank, Number: q.GetQuantile()}, Estimate: as(q.GetValue()), Low: as(q.GetLow()), High: as(q.GetHigh())}
}

func shareRow(s *summaryv1.Share) Row {
	return Row{Key: exact(s.GetValue()), Estimate: number(s.GetShare()), Low: number(s.GetLow()), High: number(s.GetHigh())}
}

func moverRow(m *summaryv1.Mover) Row {
	change := func(n int64) Value { return exact(float64(n)) }
	return Row{Key: Value{Type: Text, Text: m.GetItem()}, Estimate: change(m.GetChange()), Low: change(m.GetLow()), High: change(m.GetHigh())}
}

func itemRow(item *summaryv1.ItemCount) Row {
	return Row{Key: Value{Type: Text, Text: item.GetItem()}, Estimate: count(item.GetEstimate()), Low: count(item.GetLow()), High: count(item.GetHigh())}
}

func topRow(item *summaryv1.ItemCount) Row {
	row := itemRow(item)
	row.Bar = item
	row.More = []Value{{Type: YesNo, Text: "no"}}
	if item.GetCertain() {
		row.More[0].Text = "yes"
	}
	return row
}
