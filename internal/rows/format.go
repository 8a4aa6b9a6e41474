package rows

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Format is the way that a file lays out its rows.
type Format string

// The formats.
const (
	Lines     Format = "lines"
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	AccessLog Format = "access-log"
)

// ParseFormat returns the format of the given name.
func ParseFormat(name string) (Format, error) {
	switch format := Format(name); format {
	case Lines, CSV, TSV, JSONLines, AccessLog:
		return format, nil
	default:
		return "", fmt.Errorf("the formats are %s, %s, %s, %s and %s", Lines, CSV, TSV, JSONLines, AccessLog)
	}
}

// laterSuffixes matches what rotation and packing add to a name: access.log.1, access.log-20240131.gz.
var laterSuffixes = regexp.MustCompile(`([-._0-9]|\.gz|\.zstd?)+$`)

func formatOf(path string) Format {
	switch filepath.Ext(laterSuffixes.ReplaceAllString(strings.ToLower(path), "")) {
	case ".csv":
		return CSV
	case ".tsv":
		return TSV
	case ".jsonl", ".ndjson", ".json":
		return JSONLines
	case ".log":
		return AccessLog
	default:
		return Lines
	}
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

// lineSyntax takes each line as one field.
type lineSyntax struct{}

func (lineSyntax) whole(text []byte) int { return len(text) }

func (lineSyntax) split(text []byte, r *record) (int, error) {
	line, length := firstLine(text)
	r.fields = append(r.fields[:0], line)
	return length, nil
}
