package rows

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
)

// sampleSize is how many fields of a column tell what it holds.
const sampleSize = 20

// sample is the first fields of a column that are not missing.
type sample []string

func (s *sample) add(field []byte) {
	if len(*s) < sampleSize && !isMissing(field) {
		*s = append(*s, string(field))
	}
}

var (
	// A name such as response_time is not among these: its numbers are durations.
	momentName = regexp.MustCompile(`(?i:^when$|(^|[_. -])(date|ts)$|[_. -]at$|datetime|timestamp)|[a-z](At|Date)$`)
	clockName  = regexp.MustCompile(`(?i)^_?(t|time)$`)
	// Ten digits in a column of such a name are no Unix time.
	numberName = regexp.MustCompile(`(?i:(^|[_. -])id$|bytes|size)|[a-z]I[dD]$`)

	// These need a --time-format: 03/04/2024, Mar 3 09:00:00, 20240304, 202403040930.
	dateOrClock = regexp.MustCompile(`^(\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{4}|\d\d?/\d\d?/\d\d)($|[ T:,])|^([\w,./-]+ +){0,4}\d\d?:\d\d:\d\d($|[ .,Z+-])`)
	compactDate = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d`)
	startsDigit = regexp.MustCompile(`^\d`)
)

// holdsTimes reports whether a column looks like the times of its rows. A table's first rows may not
// have come down the pipe yet, so with no fields the name decides.
func (s sample) holdsTimes(name string) bool {
	if len(s) == 0 {
		return momentName.MatchString(name) || clockName.MatchString(name)
	}
	times := 0
	for _, field := range s {
		if looksLikeTime(name, field) {
			times++
		} else if isNumeral(field) && field != "0" {
			// The column's other numbers are Unix times only by chance.
			return false
		}
	}
	return 2*times >= len(s)
}

func looksLikeTime(name, field string) bool {
	if _, err := new(timeReader).parse([]byte(field)); err == nil || errors.Is(err, errFarAhead) {
		return !isNumeral(field) || !numberName.MatchString(name)
	}
	return dateOrClock.MatchString(field) ||
		momentName.MatchString(name) && startsDigit.MatchString(field) ||
		clockName.MatchString(name) && compactDate.MatchString(field)
}

func isNumeral(field string) bool {
	_, err := strconv.ParseFloat(field, 64)
	return err == nil
}

// checkUnusedTimes refuses to put rows in the bucket of their arrival when they seem to have times of
// their own. The samples are in the order of the layout's fields.
func (p *Plan) checkUnusedTimes(l *layout, samples []sample) error {
	if p.NoGuessing {
		return nil
	}
	if p.Time == TimeOfArrival && slices.Contains(l.names, TimeOfArrival) {
		return optionErrorf("{time} now is the time of arrival, but a column is named %q too; for the column give {time} NOW", TimeOfArrival)
	}
	if p.Time != "" || !p.hasTimeBuckets() {
		return nil
	}
	for field, s := range samples {
		name := strconv.Itoa(field + 1)
		if l.names != nil {
			name = l.names[field]
		}
		isCounted := slices.ContainsFunc(l.columns, func(c column) bool { return c.field == field && c.role < labelRole })
		if name != "" && !isCounted && s.holdsTimes(name) {
			return optionErrorf("the summary has time buckets, and column %.60q looks like times; "+
				"give {time} %s to place the rows by it, or {time} now to place them at their arrival", name, asArgument(name))
		}
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\pL\d_.@-]+$`)

// asArgument writes a column's name for a command line. One that a shell would change is left for
// the user to quote.
func asArgument(name string) string {
	if len(name) <= 60 && plainWord.MatchString(name) {
		return name
	}
	return "COL"
}
