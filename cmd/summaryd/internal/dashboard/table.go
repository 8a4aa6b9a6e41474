package dashboard

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/internal/printable"
)

// maxRows is the most that a table shows.
const maxRows = 1100

// cell is one value of a table. The zero cell has none.
type cell struct {
	Text, Link string
	// Class is for the style sheet.
	Class string
	// Exact is the whole of a number that Text may round.
	Exact  string
	number *float64
}

// text is a cell of any text, a user's included.
func text(s string) cell {
	if s == "" {
		return cell{Text: `""`, Class: "faint"}
	}
	return cell{Text: printable.Escape(s), Class: "text"}
}

func word(s string) cell { return cell{Text: s} }

func count[N int | uint64](n N) cell {
	return cell{Text: printable.Count(n), Class: "number"}
}

func size(bytes uint64) cell { return cell{Text: humanize.IBytes(bytes), Class: "number"} }

func number(x float64) cell {
	return cell{Text: numberText(x, decimals(x)), Class: "number", Exact: strconv.FormatFloat(x, 'g', -1, 64), number: &x}
}

func optional[T any](value *T, of func(T) cell) cell {
	if value == nil {
		return cell{}
	}
	return of(*value)
}

func moment(t *timestamppb.Timestamp, zone *time.Location) cell {
	if t == nil {
		return cell{}
	}
	return word(strings.TrimSuffix(t.AsTime().In(zone).Format("2006-01-02 15:04:05.999"), ":00"))
}

func needsExponent(x float64) bool { return x != 0 && (math.Abs(x) < 1e-4 || math.Abs(x) >= 1e15) }

// decimals returns how many show x to three digits, or to three decimals if that takes more.
func decimals(x float64) int {
	if x == 0 || needsExponent(x) {
		return 0
	}
	_, fraction, _ := strings.Cut(strconv.FormatFloat(x, 'f', max(3, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64), ".")
	return len(strings.TrimRight(fraction, "0"))
}

func numberText(x float64, decimals int) string {
	if needsExponent(x) {
		return strconv.FormatFloat(x, 'g', 4, 64)
	}
	return printable.Commas(strconv.FormatFloat(x, 'f', decimals, 64))
}

// table is rows of cells under a header.
type table struct {
	Title  string
	Header []cell
	Rows   [][]cell
	// LeftOut counts the rows past maxRows.
	LeftOut int
}

func newTable(title string, header ...string) *table {
	t := &table{Title: title}
	for _, name := range header {
		t.Header = append(t.Header, word(name))
	}
	return t
}

// add appends a row: the cells that say what it is about, then the rest.
func (t *table) add(about []cell, rest ...cell) {
	if len(t.Rows) == maxRows {
		t.LeftOut++
		return
	}
	t.Rows = append(t.Rows, slices.Concat(about, rest))
}

// finish drops the columns that have no value, and lines up the decimal points of the others.
func (t *table) finish() *table {
	for column := range slices.Backward(t.Header) {
		if slices.ContainsFunc(t.Rows, func(row []cell) bool { return row[column].Text != "" }) {
			t.align(column)
			continue
		}
		t.Header = slices.Delete(t.Header, column, column+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}

func (t *table) align(column int) {
	var most int
	for _, row := range t.Rows {
		if row[column].Class == "number" {
			t.Header[column].Class = "number"
		}
		if x := row[column].number; x != nil {
			most = max(most, decimals(*x))
		}
	}
	for _, row := range t.Rows {
		if c := &row[column]; c.number != nil {
			c.Text = numberText(*c.number, most)
		} else if c.Text == "" && t.Header[column].Class == "number" {
			*c = cell{Text: "–", Class: "number faint"}
		}
	}
}

// field is a named value, outside a table.
type field struct {
	Name  string
	Value cell
}

// present leaves out the fields with no value.
func present(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.Value.Text == "" })
}
