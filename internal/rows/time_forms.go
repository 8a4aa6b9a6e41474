package rows

import (
	"errors"
	"fmt"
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
	{"02/Jan/2006:15:04:05", withClock},
	{"2006 Jan _2 15:04:05", withClock},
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

// parseKnownForm reads every form that leaves no doubt. It starts with the way that fitted last.
func (r *timeReader) parseKnownForm(text []byte) (int64, error) {
	if whole, fraction := cutAt(text, '.'); len(whole) > 0 && allDigits(whole) && allDigits(fraction) {
		r.lackedYear = false
		return parseUnixBySize(whole, fraction)
	}
	if !r.lackedYear && !r.hadZoneName {
		if ms, err := r.parseWholeTime(text); !errors.Is(err, errNotTime) {
			return ms, err
		}
	}
	bare, zoneName := cutZoneName(text)
	r.zoneName = zoneName
	r.hadZoneName = zoneName != ""
	defer func() { r.zoneName = "" }()
	r.lackedYear = r.year != 0 && !fourDigitYear.Match(bare)
	if r.lackedYear {
		bare = fmt.Appendf(nil, "%d %s", r.year, bare)
	}
	ms, err := r.parseWholeTime(bare)
	if errors.Is(err, errNotTime) {
		return 0, explainTime(string(text))
	}
	return ms, err
}

// cutZoneName takes out an abbreviation such as CET that follows the clock.
func cutZoneName(text []byte) (bare []byte, name string) {
	at := namedZone.FindSubmatchIndex(text)
	if at == nil || slices.Contains([]string{"UTC", "GMT"}, string(text[at[2]:at[3]])) {
		return text, ""
	}
	return slices.Concat(text[:at[2]-1], text[at[3]:]), string(text[at[2]:at[3]])
}

// parseWholeTime returns errNotTime for text in no form that it knows.
func (r *timeReader) parseWholeTime(text []byte) (int64, error) {
	for range commonLayouts {
		common := commonLayouts[r.layout]
		if t, err := time.ParseInLocation(common.layout, asString(text), time.UTC); err == nil {
			return r.place(t, common.parts)
		}
		r.layout = (r.layout + 1) % len(commonLayouts)
	}
	fields := timeFields{dateOrder: r.dateOrder}
	parts, ok := fields.addKnownForm(string(text))
	if !ok {
		return 0, errNotTime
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
	if match := yearLastDay.FindStringSubmatch(text); match != nil && f.dateOrder != "" {
		for i, field := range match[1:] {
			f.add(f.dateOrder[i], field)
		}
		return true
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
	namedZone    = regexp.MustCompile(`:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])? ([A-Z]{3,5})\b`)
	// The date may be what is left around a clock.
	yearLastDay     = regexp.MustCompile(`^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})[ T,]*$`)
	startsWithDay   = regexp.MustCompile(`^(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{4}\b`)
	fourDigitYear   = regexp.MustCompile(`(?:^|[^\d.,+-]|\pL[-.,]|\d[-.]\d\d?[-.])\d{4}`)
	startsWithMonth = regexp.MustCompile(`^(?:\d\d? )?[A-Za-z]{3}`)
	bareClock       = regexp.MustCompile(`^\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[AaPp][Mm])?$`)
)

// dateOrder is the directives of a date with its year last, or "" if they are not known.
type dateOrder string

// findDateOrder returns the order that some dates need and none rules out.
func findDateOrder(times [][]byte) dateOrder {
	var dayFirst, monthFirst bool
	for _, text := range times {
		if match := startsWithDay.FindSubmatch(text); match != nil {
			first, _ := strconv.Atoi(string(match[1]))
			second, _ := strconv.Atoi(string(match[2]))
			dayFirst = dayFirst || first > 12 && second <= 12
			monthFirst = monthFirst || second > 12 && first <= 12
		}
	}
	switch {
	case dayFirst == monthFirst:
		return ""
	case dayFirst:
		return "dmY"
	default:
		return "mdY"
	}
}

// explainTime says why text is in no known form.
func explainTime(text string) error {
	if bareClock.MatchString(text) {
		return optionErrorf("has no date; if another column has it, give {time} DATE,TIME")
	}
	if _, ok := new(timeFields).addKnownForm("2000 " + text); ok && !fourDigitYear.MatchString(text) && startsWithMonth.MatchString(text) {
		return optionErrorf("has no year; give that of the first row with {year}")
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
	return ambiguity{optionErrorf("is in a form that may have the day or the month first; give {time-format} %s", strings.Join(choices, " or "))}
}
