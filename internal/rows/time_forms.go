package rows

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// commonLayouts are the forms that programs write, which need no rewriting.
var commonLayouts = []struct {
	layout string
	parts  timeParts
}{
	{time.RFC3339, withOffset},
	{"02/Jan/2006:15:04:05 -0700", withOffset},
	{"2006-01-02 15:04:05Z07:00", withOffset},
	{"2006-01-02 15:04:05Z07", withOffset},
	{"2006-01-02T15:04:05Z0700", withOffset},
	{"2006-01-02T15:04:05", withClock},
	{"2006/01/02 15:04:05", withClock},
	{"2006-01-02 15:04", withClock},
	{time.DateTime, withClock},
	{time.DateOnly, dateOnly},
}

var (
	// The groups are the text before a clock, its six fields, and the text after it.
	aroundClock = regexp.MustCompile(`^(|.*?\D)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?` +
		`[` + timeSpaces + `]*(?i:([ap]m)\b)?[` + timeSpaces + `]*(` + zoneForm + `)?(|[ ,./][ ,./\w]*)$`)
	yearFirstDate = regexp.MustCompile(`^\d{4}(-\d\d?-\d\d?|/\d\d?/\d\d?|\.\d\d?\.\d\d?)([Tt ][` + timeSpaces + `]*)?$`)
	// 2024.10 may be a year with a fraction.
	yearAndMonth = regexp.MustCompile(`^\d{4}[-/]\d\d$`)
	digitRuns    = regexp.MustCompile(`\d+`)
	dateWords    = regexp.MustCompile(`\d{4}:|\d+|[A-Za-z]+|[^-/ ,.]`)
	// fillers say nothing of the date, as in "the 1st of May 2024 at 09:30".
	fillers = []string{"st", "nd", "rd", "th", "the", "of", "at"}
)

// parseKnownForm reads every form that leaves no doubt. It starts with the layout that fitted last.
func (r *timeReader) parseKnownForm(text []byte) (int64, error) {
	if whole, fraction := cutAt(text, '.'); len(whole) > 0 && allDigits(whole) && allDigits(fraction) {
		return parseUnixBySize(whole, fraction)
	}
	for range commonLayouts {
		common := commonLayouts[r.layout]
		if t, err := time.ParseInLocation(common.layout, string(text), time.UTC); err == nil {
			return r.place(t, common.parts)
		}
		r.layout = (r.layout + 1) % len(commonLayouts)
	}
	var fields timeFields
	parts, ok := fields.addKnownForm(string(text))
	if !ok {
		return 0, explainTime(string(text))
	}
	t, err := fields.parse()
	if err != nil {
		return 0, err
	}
	return r.place(t, parts)
}

func (f *timeFields) addKnownForm(text string) (timeParts, bool) {
	match := aroundClock.FindStringSubmatch(text)
	if match == nil {
		return dateOnly, f.addDate(text, dateOnly)
	}
	before, hour, half, zone, after := match[1], match[2], match[6], match[7], match[8]
	clock := "HMSfpz"
	if half != "" {
		clock = "IMSfpz"
	}
	for i, field := range match[2:8] {
		f.add(clock[i], field)
	}
	parts := withClock
	if zone != "" {
		parts = withOffset
	}
	hours, _ := strconv.Atoi(hour)
	return parts, (half == "" || hours <= 12) && f.addDate(before+after, parts)
}

// addDate takes a date with its year first, or with a month's name. The name and a four-digit year
// leave no doubt in any order: 31/Jan/2024, January 31st 2024, Wed Jan 31 2024, Jan 2024.
func (f *timeFields) addDate(text string, parts timeParts) bool {
	if yearFirstDate.MatchString(text) || yearAndMonth.MatchString(text) {
		for i, field := range digitRuns.FindAllString(text, -1) {
			f.add("Ymd"[i], field)
		}
		return (parts == dateOnly) == isDigit(text[len(text)-1])
	}
	var years, months, days int
	for _, word := range dateWords.FindAllString(text, -1) {
		switch digits := countDigits([]byte(word)); {
		case digits == 4:
			f.add('Y', word[:4])
			years++
		case digits == 1 || digits == 2:
			f.add('d', word)
			days++
		case f.add('b', word):
			months++
		case !f.add('a', word) && !slices.Contains(fillers, strings.ToLower(word)):
			return false
		}
	}
	return years == 1 && months == 1 && (days == 1 || days == 0 && parts == dateOnly)
}

var (
	yearLastDate = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?:([ T]|, )\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?)?$`)
	namedZone    = regexp.MustCompile(`:\d\d(?:\.\d+)? ([A-Z]{2,4}T)\b`)
)

// explainTime says why text is in no known form. Even 31/01/2024 is in none, or the load would stop
// at 01/02/2024 with some rows counted.
func explainTime(text string) error {
	if zone := namedZone.FindStringSubmatch(text); zone != nil && zone[1] != "GMT" {
		return optionErrorf("names its zone %s, which can mean several; give {zone}, and a {time-format} with %[1]s as plain text", zone[1])
	}
	parts := yearLastDate.FindStringSubmatch(text)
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
	return optionErrorf("is in a form that may have the day or the month first; give {time-format} %s", strings.Join(choices, " or "))
}
