package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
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

// syntax cuts text into records, and records into fields. Several goroutines use one at once.
type syntax interface {
	// whole returns the length of the complete records at the start of text, which is whole lines.
	whole(text []byte) int
	// split reads the first record of text into r and returns its length, which it does for a bad
	// record too.
	split(text []byte, r *record) (int, error)
}

func (f Format) isTable() bool { return f == CSV || f == TSV || f == Columns }

// formatOr returns the format that the options give, or else the likely one. It is "" for a log format or a pattern.
func (o *Options) formatOr(likely Format) Format {
	switch {
	case o.LogFormat != nil || o.Pattern != nil:
		return ""
	case o.Format != "":
		return o.Format
	case o.Delimiter != 0 && likely != TSV:
		return CSV
	default:
		return likely
	}
}

// wrap returns the syntax of an input whose rows have the given one.
func (o *Options) wrap(s syntax) syntax {
	if o.Comment != "" {
		s = commented{s, o.Comment}
	}
	if o.Unwrap != "" {
		s = enveloped{o.Unwrap, s}
	}
	return s
}

// bareLines returns whole lines without their envelopes. A line that is no row stays as an empty
// one, so that the others keep their numbers.
func (o *Options) bareLines(text []byte) (lines []byte, firstBad error) {
	if o.Comment == "" && o.Unwrap == "" {
		return text, nil
	}
	line := 1
	for r, err := range records(o.wrap(lineSyntax{}), block{text, line}) {
		if err != nil {
			firstBad = cmp.Or[error](firstBad, &placedError{r.line, err})
			continue
		}
		for ; line < r.line; line++ {
			lines = append(lines, '\n')
		}
		lines = append(lines, r.fields[0]...)
	}
	return append(lines, '\n'), firstBad
}

// errNoRow is how a syntax passes over a line that is no row, such as a comment.
var errNoRow = errors.New("the line is no row")

func isNoRow(err error) bool { return err != nil && errors.Is(err, errNoRow) }

// record is the fields of one row, not yet trimmed. They point into the text or into scratch.
type record struct {
	// text is all of the record, and line is where it starts. Whoever splits it sets them.
	text   []byte
	line   int
	fields [][]byte
	// innerLines counts the line ends inside the fields.
	innerLines   int
	envelopeTime []byte
	// parts holds what each stream of an envelope has had of a line that goes on.
	parts [streams][]byte

	// The rest is memory for a syntax to reuse.
	scratch []byte
	spans   [][]byte
	words   []word
	pairs   pairReader
	// searches is room for the paths of a row of JSON.
	searches []search
}

// read splits the first record of text, which is at the given line.
func (r *record) read(s syntax, text []byte, line int) error {
	r.line = line
	length, err := s.split(text, r)
	r.text = text[:length]
	return err
}

// records yields each row of a block, good or bad. A record holds until the next.
func records(s syntax, b block) iter.Seq2[*record, error] {
	return func(yield func(*record, error) bool) {
		r := new(record)
		for text, line := b.text, b.line; len(text) > 0; text, line = text[len(r.text):], line+1+r.innerLines {
			if err := r.read(s, text, line); !isNoRow(err) && !yield(r, err) {
				return
			}
		}
	}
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

// lengthOfLines returns the length of the first n lines of text, or of all if it has fewer.
func lengthOfLines(text []byte, n int) (length int) {
	for ; n > 0 && length < len(text); n-- {
		_, line := firstLine(text[length:])
		length += line
	}
	return length
}

// byteOrderMark stays in the middle of a text where files were joined.
var byteOrderMark = []byte("\ufeff")

// trim takes off spaces and a byte-order mark. It costs little for a field that has neither.
func trim(field []byte) []byte {
	if isTrimmed(field) {
		return field
	}
	return trimSpaces(field)
}

func trimSpaces(field []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(field, byteOrderMark)) }

func isTrimmed(field []byte) bool {
	n := len(field)
	return n > 0 && int8(field[0]) > ' ' && int8(field[n-1]) > ' '
}
