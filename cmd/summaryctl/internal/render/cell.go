package render

import (
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/internal/printable"
)

// Cell is one value of a table. It keeps text apart from numbers, which are aligned differently
// and need no escaping. The zero Cell has no value.
type Cell struct {
	// text is for people, and full is for programs: unrounded, and with no unit.
	text, full string
	present    bool
	numeric    bool
}

// Text is a cell of any text, a user's included.
func Text(text string) Cell { return Cell{text: text, full: text, present: true} }

// Count is a cell with a whole number.
func Count(n uint64) Cell {
	text := strconv.FormatUint(n, 10)
	return Cell{text: text, full: text, present: true, numeric: true}
}

// Number is a cell with a figure that was worked out, which people see rounded.
func Number(x float64) Cell { return Quantity(x, numberText(x)) }

// exactly is a cell with a number that a user gave, which is never rounded.
func exactly(x float64) Cell { return Quantity(x, fullText(x)) }

// Quantity is a cell with a number that people see as the given text, such as "3 ms".
func Quantity(x float64, text string) Cell {
	return Cell{text: text, full: fullText(x), present: true, numeric: true}
}

// Bool is a cell that says yes or no.
func Bool(yes bool) Cell {
	if yes {
		return Text("yes")
	}
	return Text("no")
}

// Time is a cell with an RFC 3339 time in UTC. For nil it has no value.
func Time(t *timestamppb.Timestamp) Cell {
	if t == nil {
		return Cell{}
	}
	return Text(t.AsTime().Format(time.RFC3339Nano))
}

// Optional makes a cell of a value that may be absent.
func Optional[T any](value *T, cell func(T) Cell) Cell {
	if value == nil {
		return Cell{}
	}
	return cell(*value)
}

// shown returns the cell as a terminal gets it.
func (c Cell) shown() string {
	switch {
	case !c.present:
		return "-"
	case c.text == "":
		return `""`
	}
	return printable.Escape(c.text)
}

// fullText returns the shortest text that reads back as x.
func fullText(x float64) string {
	if size := math.Abs(x); size >= 1e-4 && size < 1e21 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// numberText hides the noise of arithmetic, as in 98.60000000000002, but keeps a decimal that ends
// within 13 digits whole. Any other gets ten digits, or three decimals if that takes more.
func numberText(x float64) string {
	round := func(digits int) (rounded float64, significant int) {
		text := strconv.FormatFloat(math.Abs(x), 'e', digits-1, 64)
		mantissa, _, _ := strings.Cut(text, "e")
		rounded, _ = strconv.ParseFloat(text, 64)
		return math.Copysign(rounded, x), len(strings.TrimRight(mantissa, "0")) - 1
	}
	size := math.Abs(x)
	if size >= 1e12 && size < 1e21 {
		return fullText(x)
	}
	rounded, significant := round(15)
	if significant > 13 && size >= 1e7 && size < 1e12 {
		rounded, _ = round(int(math.Log10(size)) + 4)
	} else if significant > 13 {
		rounded, _ = round(10)
	}
	return fullText(rounded)
}
