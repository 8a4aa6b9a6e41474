package dashboard

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/internal/printable"
)

// cell is one value of a table. The zero cell has none.
type cell struct {
	Text, Link string
	// Class is for the style sheet.
	Class string
	// Exact is the whole of a number that Text may round.
	Exact string
	// Large marks a change that should catch the eye.
	Large bool
	// rank, if set, orders the cell in place of its text. With decimal, it is the number that is shown.
	rank    *float64
	decimal bool
}

func (c cell) ranked(rank float64) cell {
	c.rank = &rank
	return c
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
	return cell{Text: printable.Count(n), Class: "number"}.ranked(float64(n))
}

func size(bytes uint64) cell {
	return cell{Text: humanize.IBytes(bytes), Class: "number"}.ranked(float64(bytes))
}

func length(d time.Duration) cell { return word(printable.Duration(d)).ranked(float64(d)) }

// remark is text that may be missing, such as an error.
func remark(s string) cell {
	if s == "" {
		return cell{}
	}
	return text(s)
}

func number(x float64) cell {
	return cell{Text: numberText(x, decimals(x)), Class: "number", Exact: strconv.FormatFloat(x, 'g', -1, 64), decimal: true}.ranked(x)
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
	return word(timeText(t.AsTime(), zone)).ranked(float64(t.AsTime().UnixMilli()))
}

func timeText(t time.Time, zone *time.Location) string {
	return strings.TrimSuffix(t.In(zone).Format("2006-01-02 15:04:05.999"), ":00")
}

const largeChangePercent = 25

// change is a number less its earlier value, and that as a share. It has no value if either has none.
func change(now, before cell) cell {
	if now.rank == nil || before.rank == nil {
		return cell{}
	}
	difference := *now.rank - *before.rank
	c := number(difference)
	c.decimal = false
	c.Class = "number change"
	if size := math.Abs(difference); size >= 10 && !needsExponent(size) {
		c.Text = numberText(difference, 0)
	}
	if difference > 0 {
		c.Text = "+" + c.Text
	}
	percent := math.Round(100 * difference / math.Abs(*before.rank))
	if percent != 0 && math.Abs(percent) < 1e9 {
		c.Text += fmt.Sprintf(" (%+.0f%%)", percent)
	}
	c.Large = math.Abs(percent) >= largeChangePercent
	return c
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

// field is a named value, outside a table.
type field struct {
	Name  string
	Value cell
	// Change has no value unless the page compares two ranges.
	Change cell
}

func named(name string, value cell) field { return field{Name: name, Value: value} }

// present leaves out the fields with no value.
func present(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.Value.Text == "" })
}
