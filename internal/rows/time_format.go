package rows

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/timefmt-go"
)

// TimeFormat is the form of a file's times. The zero value takes every form that leaves no doubt.
type TimeFormat string

// Any other format is a strftime pattern.
const (
	unixSeconds TimeFormat = "unix"
	unixMillis  TimeFormat = "unix-ms"
	excelDays   TimeFormat = "excel"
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
		if len(directive) != 2 || !strings.Contains("YymbBdejHIMSfpzZaA%", directive[1:]) {
			return "", fmt.Errorf("%s is not one of %%Y %%y %%m %%b %%B %%d %%e %%j %%H %%I %%M %%S %%f %%p %%z %%Z %%a %%A %%F %%D %%T %%R", directive)
		}
		used += directive[1:]
	}
	switch has := func(letters string) bool { return strings.ContainsAny(used, letters) }; {
	case !has("Yydej"):
		return "", errors.New("give unix, unix-ms, excel, or a strftime pattern with a date, such as '%d/%m/%Y %H:%M'")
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

func (f TimeFormat) has(directive string) bool {
	return strings.Contains(strings.ReplaceAll(string(f), "%%", ""), directive)
}

func (f TimeFormat) lacksYear() bool { return f != "" && !f.isNumber() && !f.has("%Y") && !f.has("%y") }

func (f TimeFormat) parts() timeParts {
	switch {
	case f.has("%z"):
		return withOffset
	case f.has("%H") || f.has("%I"):
		return withClock
	default:
		return dateOnly
	}
}

// parsePattern reads a time by a strftime pattern. The library reads 30 February as a day in March,
// and 24 as the year 24, so its result counts only if the pattern writes it as the same text.
func (r *timeReader) parsePattern(text string) (int64, error) {
	pattern := string(r.format)
	r.lackedYear = r.year != 0 && r.format.lacksYear()
	if r.lackedYear {
		pattern, text = "%Y "+pattern, fmt.Sprint(r.year, " ", text)
	}
	t, err := timefmt.Parse(text, pattern)
	if err != nil || timefmt.Format(t, pattern) != text || r.format.has("%Z") {
		var fields timeFields
		if !fields.addPattern(text, pattern) {
			return 0, optionErrorf("does not match {time-format} '%s'", r.format)
		}
		if t, err = fields.parse(); err != nil {
			return 0, err
		}
		if slices.Contains([]string{"UTC", "GMT", "Z"}, fields.zoneName) {
			return r.place(t, withOffset)
		}
		r.zoneName = fields.zoneName
		defer func() { r.zoneName = "" }()
	}
	return r.place(t, r.format.parts())
}

// addPattern is lenient: zeros in front are optional, a name may be cut short, and a space stands for any.
func (f *timeFields) addPattern(text, pattern string) bool {
	for i := 0; i < len(pattern); i++ {
		field, ok := "", true
		switch {
		case pattern[i] == ' ':
			text = strings.TrimLeft(text, timeSpaces)
		case pattern[i] != '%':
			text, ok = strings.CutPrefix(text, pattern[i:i+1])
		case pattern[i+1] == '%':
			i++
			text, ok = strings.CutPrefix(text, "%")
		default:
			i++
			field = directives[pattern[i]].form.FindString(text)
			ok = f.add(pattern[i], field)
		}
		if !ok {
			return false
		}
		text = text[len(field):]
	}
	return text == ""
}
