package render

import (
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// shownDigits hides the rounding noise of sums, as in 98.60000000000002.
const shownDigits = 10

// Cell is one value of a table. It keeps text apart from numbers, which are aligned differently
// and need no escaping. The zero Cell has no value.
type Cell struct {
	text    string
	present bool
	numeric bool
}

// Text is a cell of any text, a user's included.
func Text(text string) Cell { return Cell{text: text, present: true} }

// Count is a cell with a whole number.
func Count(n uint64) Cell { return Cell{text: strconv.FormatUint(n, 10), present: true, numeric: true} }

// Number is a cell with x to ten significant digits, or to the unit if that takes more.
func Number(x float64) Cell { return Cell{text: numberText(x), present: true, numeric: true} }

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

// optional makes a cell of a value that may be absent.
func optional[T any](value *T, cell func(T) Cell) Cell {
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
	return Escape(c.text)
}

func numberText(x float64) string {
	if size := math.Abs(x); size >= math.Pow10(shownDigits-1) && size < 1<<53 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', shownDigits, 64)
}

// Duration returns d as a flag would take it, such as 7d or 1h30m, to the millisecond.
func Duration(d time.Duration) string {
	units := []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}
	var text strings.Builder
	for _, unit := range units {
		if d >= unit.length {
			text.WriteString(strconv.FormatInt(int64(d/unit.length), 10) + unit.name)
			d %= unit.length
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}
