package rows

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Format is the way that a file lays out its rows.
type Format string

// formats has a function for each, which finds the layout from the first whole lines of an input.
// A format's own file adds it.
var formats = map[Format]func(r *Reader, start []byte) error{}

// Formats returns the formats' names, in order.
func Formats() []string {
	var names []string
	for format := range formats {
		names = append(names, string(format))
	}
	slices.Sort(names)
	return names
}

// ParseFormat returns the format of the given name.
func ParseFormat(name string) (Format, error) {
	if formats[Format(name)] == nil {
		return "", fmt.Errorf("the formats are %s", strings.Join(Formats(), ", "))
	}
	return Format(name), nil
}

// syntax cuts text into records, and records into fields. It keeps no state.
type syntax interface {
	// whole returns the length of the complete records at the start of text, which is whole lines.
	whole(text []byte) int
	// split reads the first record of text into r and returns its length, which it does for a bad
	// record too.
	split(text []byte, r *record) (int, error)
}

// record is the fields of one row, not yet trimmed. They point into the text or into scratch.
type record struct {
	fields [][]byte
	// innerLines counts the line ends inside the fields.
	innerLines int
	scratch    []byte
}

func (r *record) reset() { r.fields, r.innerLines, r.scratch = r.fields[:0], 0, r.scratch[:0] }

// filled returns the number of fields up to the last that is not empty.
func (r *record) filled() int {
	n := len(r.fields)
	for n > 0 && len(trim(r.fields[n-1])) == 0 {
		n--
	}
	return n
}

// firstLine returns the first line of text without its end, and its length with it.
func firstLine(text []byte) ([]byte, int) {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end], end + 1
	}
	return text, len(text)
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// trim is bytes.TrimSpace, without the call for a field that has nothing to trim.
func trim(field []byte) []byte {
	if isTrimmed(field) {
		return field
	}
	return bytes.TrimSpace(field)
}

func isTrimmed(field []byte) bool {
	n := len(field)
	return n > 0 && int8(field[0]) > ' ' && int8(field[n-1]) > ' '
}
