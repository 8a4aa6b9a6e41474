package rows

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// TimeFormat is the form of a file's times. The zero value takes every form that leaves no doubt.
type TimeFormat string

// Any other format is a strftime pattern with only the directives below.
const (
	unixSeconds TimeFormat = "unix"
	unixMillis  TimeFormat = "unix-ms"
	excelDays   TimeFormat = "excel"

	directives = "YymbBdejHIMSfpzaA%"
)

var shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%T", "%H:%M:%S", "%R", "%H:%M", "%-", "%", "%:z", "%z")

// ParseTimeFormat returns the format of the given name or strftime pattern.
func ParseTimeFormat(text string) (TimeFormat, error) {
	switch format := TimeFormat(text); {
	case format.isNumber():
		return format, nil
	case text == "%s":
		return unixSeconds, nil
	}
	pattern, used := shorthands.Replace(text), ""
	for _, directive := range regexp.MustCompile(`(?s)%.?`).FindAllString(pattern, -1) {
		if len(directive) != 2 || !strings.Contains(directives, directive[1:]) {
			return "", fmt.Errorf("%s is not one of %%Y %%y %%m %%b %%B %%d %%e %%j %%H %%I %%M %%S %%f %%p %%z %%a %%A %%F %%D %%T %%R", directive)
		}
		used += directive[1:]
	}
	switch has := func(letters string) bool { return strings.ContainsAny(used, letters) }; {
	case !has("Yy"):
		return "", errors.New("give unix, unix-ms, excel, or a strftime pattern with a year, such as '%d/%m/%Y %H:%M'")
	case has("de") && !has("mbB"):
		return "", errors.New("it has a day but no month; the month is %m, and %M is the minute")
	case has("M") && !has("HI") || strings.Count(used, "m") > 1:
		return "", errors.New("the month is %m, and %M is the minute, which needs an hour")
	case has("I") != has("p") || has("I") && strings.Index(used, "p") < strings.Index(used, "I"):
		return "", errors.New("a 12-hour clock is %I, then %p for AM or PM; a 24-hour clock is %H")
	}
	return TimeFormat(pattern), nil
}

func (f TimeFormat) isNumber() bool { return f == unixSeconds || f == unixMillis || f == excelDays }

func (f TimeFormat) mismatch() error { return fmt.Errorf("does not match --time-format '%s'", f) }

// pattern reads a time by a strftime pattern. Zeros in front are optional, and a space stands for any.
func (s *timeScanner) pattern(pattern string) {
	s.month, s.day = 1, 1
	dayOfYear := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == ' ':
			s.skipSpaces()
		case c != '%':
			s.require(s.take(c))
		case pattern[i+1] == 'j':
			dayOfYear, i = s.number(1, 3), i+1
			s.require(dayOfYear > 0)
		default:
			i++
			s.directive(pattern[i])
		}
	}
	if dayOfYear > 0 {
		for s.month, s.day = 1, dayOfYear; s.month < 12 && s.day > s.daysInMonth(); s.month++ {
			s.day -= s.daysInMonth()
		}
	}
}

func (s *timeScanner) directive(letter byte) {
	switch letter {
	case 'Y':
		s.year = s.number(4, 4)
	case 'y':
		// As in POSIX, two digits are 1969 to 2068.
		s.year = 1969 + (s.number(2, 2)+100-69)%100
	case 'm':
		s.month = s.number(1, 2)
	case 'b', 'B':
		s.month = s.name(monthNames)
		s.require(s.month > 0)
	case 'd', 'e':
		s.day = s.number(1, 2)
	case 'H', 'I':
		s.hour, s.hasClock = s.number(1, 2), true
	case 'M':
		s.minute = s.number(1, 2)
	case 'S':
		s.second = s.number(1, 2)
	case 'f':
		s.fraction()
	case 'p':
		s.require(s.halfOfDay())
	case 'z':
		s.require(s.zone())
	case 'a', 'A':
		s.require(s.name(weekdayNames) > 0)
	default:
		s.require(s.take(letter))
	}
}

var (
	yearLastDate = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?:([ T]|, )\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?)?$`)
	namedZone    = regexp.MustCompile(`:\d\d(?:\.\d+)? ([A-Z]{2,4}T)\b`)
)

// explainTime says why text is in no known form. Even 31/01/2024 is in none, or the load would stop
// at 01/02/2024 with some rows counted.
func explainTime(text []byte) error {
	if zone := namedZone.FindSubmatch(text); zone != nil && string(zone[1]) != "GMT" {
		return fmt.Errorf("names its zone %s, which can mean several; give --zone, and a --time-format with %[1]s as plain text", zone[1])
	}
	parts := yearLastDate.FindStringSubmatch(string(text))
	if parts == nil {
		return errNotTime
	}
	separator, rest := parts[2], "%Y"
	if len(parts[4]) == 2 {
		rest = "%y"
	}
	for i, piece := range []string{parts[5] + "%H:%M", ":%S", ".%f", " %p"} {
		if parts[5+i] != "" {
			rest += piece
		}
	}
	if parts[8] != "" {
		rest = strings.Replace(rest, "%H", "%I", 1)
	}
	var choices []string
	for _, order := range []struct{ month, first, second string }{{parts[3], "%d", "%m"}, {parts[1], "%m", "%d"}} {
		if month, _ := strconv.Atoi(order.month); month <= 12 {
			choices = append(choices, "'"+order.first+separator+order.second+separator+rest+"'")
		}
	}
	if len(choices) == 0 {
		return errNotTime
	}
	return fmt.Errorf("is in a form that may have the day or the month first; give --time-format %s", strings.Join(choices, " or "))
}
