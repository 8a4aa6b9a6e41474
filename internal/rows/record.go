package rows

import (
	"errors"
	"iter"
)

// syntax cuts text into records, and records into fields. Several goroutines use one at once.
type syntax interface {
	// whole returns the length of the complete records at the start of text, which is whole lines.
	whole(text []byte) int
	// split reads the first record of text into r and returns its length, which it does for a bad
	// record too.
	split(text []byte, r *record) (int, error)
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

func (r *record) reset() {
	r.fields = r.fields[:0]
	r.innerLines = 0
	r.scratch = r.scratch[:0]
}

// filled returns the number of fields up to the last that is not empty.
func (r *record) filled() int {
	n := len(r.fields)
	for n > 0 && len(trim(r.fields[n-1])) == 0 {
		n--
	}
	return n
}
