package rows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// Some systems put a narrow space before AM and PM.
	timeSpaces = " \u00a0\u202f"
	// Abbreviations but these can mean several zones. Go writes one after the offset.
	zoneForm = `(?i:z|utc|gmt)?[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?(?: *[A-Z]{3,5}$)?|(?i:z|utc|gmt)`
)

var (
	monthNames = []string{
		"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
	}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

	shortNumber = regexp.MustCompile(`^\d\d?`)
	letters     = regexp.MustCompile(`^[A-Za-z]+`)
)

// directives gives the form of each strftime directive's field, and its layout for package time.
var directives = map[byte]struct {
	form   *regexp.Regexp
	layout string
}{
	'Y': {regexp.MustCompile(`^\d{4}`), "2006"},
	'y': {regexp.MustCompile(`^\d\d`), "06"},
	'm': {shortNumber, "1"},
	'b': {letters, "Jan"},
	'B': {letters, "Jan"},
	'e': {shortNumber, "2"},
	'd': {shortNumber, "2"},
	'j': {regexp.MustCompile(`^\d{1,3}`), "__2"},
	'a': {letters, "Mon"},
	'A': {letters, "Mon"},
	'H': {shortNumber, "15"},
	'I': {shortNumber, "3"},
	'M': {shortNumber, "4"},
	'S': {shortNumber, "5"},
	'f': {regexp.MustCompile(`^\d+`), ".9"},
	'p': {regexp.MustCompile(`^(?i:[ap]m)`), "PM"},
	'Z': {regexp.MustCompile(`^[A-Z]{1,5}`), ""},
	'z': {regexp.MustCompile(`^(?:` + zoneForm + `)`), "-0700"},
}

// timeFields rewrites a time as people type it, field by field, into one that time.Parse reads.
type timeFields struct {
	dateOrder    dateOrder
	layout, text string
	// zoneName is the field of %Z.
	zoneName string
}

// add takes the field of a directive, and reports whether it is one.
func (f *timeFields) add(directive byte, field string) bool {
	layout := directives[directive].layout
	switch {
	case field == "", layout == "Jan" && !abbreviates(field, monthNames), layout == "Mon" && !abbreviates(field, weekdayNames):
		return false
	case directive == 'Z':
		f.zoneName = field
		return true
	case layout == "Jan" || layout == "Mon":
		field = field[:3]
	case directive == 'S' && field == "60":
		field = "59" // Unix time has no leap second.
	case directive == 'f':
		field = "." + field
	case directive == 'p':
		field = strings.ToUpper(field)
	case directive == 'z':
		offset := strings.TrimSpace(strings.TrimFunc(field, unicode.IsLetter))
		field = cmp.Or(strings.ReplaceAll(offset, ":", ""), "+") + "0000"
		field = field[:len("+0100")]
	}
	f.layout += layout + "|"
	f.text += field + "|"
	return true
}

// abbreviates reports whether word is three or more letters of one of the names, in any case.
func abbreviates(word string, names []string) bool {
	word = strings.ToLower(word)
	return len(word) >= 3 && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) })
}

func (f *timeFields) parse() (time.Time, error) {
	t, err := time.ParseInLocation(f.layout, f.text, time.UTC)
	if err != nil {
		return t, errNoSuchTime
	}
	return t, nil
}
