package printable

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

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

// Enum returns the last word of an enum value's name: count for MEASURE_COUNT.
func Enum(value fmt.Stringer) string {
	name := value.String()
	return strings.ToLower(name[strings.LastIndexByte(name, '_')+1:])
}

// Commas parts the thousands of a decimal number.
func Commas(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > strings.Count(whole, "-"); at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Count returns a whole number that is not negative, with its thousands parted.
func Count[N int | uint64](n N) string { return Commas(strconv.FormatUint(uint64(n), 10)) }

// Plural returns a number with its noun, such as 1 row or 2 rows.
func Plural(n uint64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
