package rows

import (
	"context"
	"errors"
	"io"
)

// JSON is one array, whose elements are the rows.
const JSON Format = "json"

func init() {
	formats[JSON] = func(r *Reader, start []byte) error { return r.readJSONLayout(start, parseJSON) }
}

var (
	errNotArray   = optionErrorf("it has text outside a JSON array; for a value on each line use {format} jsonl, and for an array inside an object jq -c '.KEY[]'")
	errShortArray = errors.New("its JSON array is cut short; get a whole copy")
)

// arraySource gives each element of a JSON array as a line, which is checked when it is read. A
// decoder would hold a whole element before its size could be limited.
type arraySource struct {
	source Source
	depth  int
	// inElement is set if the last line has text and no end.
	inString, escaped, inElement bool
	// spaced is set after white space, of which one byte is enough.
	spaced bool
}

func (s *arraySource) Fill(ctx context.Context, buffer []byte) (int, error) {
	n, err := s.source.Fill(ctx, buffer)
	filled := 0
	for _, c := range buffer[:n] {
		if s.depth == 0 && c != '[' && !isJSONSpace(c) {
			return filled, errNotArray
		}
		if written, kept := s.translate(c); kept {
			buffer[filled] = written
			filled++
		}
	}
	if errors.Is(err, io.EOF) && s.depth > 0 {
		err = errShortArray
	}
	return filled, err
}

func isJSONSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// translate returns what to write for the next byte, if anything.
func (s *arraySource) translate(c byte) (written byte, kept bool) {
	if s.inString {
		s.inString = s.escaped || c != '"'
		s.escaped = !s.escaped && c == '\\'
		if c == '\n' || c == '\r' {
			// The element stays on its line, and stays invalid.
			return '\t', true
		}
		return c, true
	}
	wasSpaced := s.spaced
	s.spaced = isJSONSpace(c)
	switch {
	case s.spaced:
		return ' ', s.inElement && !wasSpaced
	case s.depth == 0:
		s.depth++
		return 0, false
	case s.depth == 1 && (c == ',' || c == ']'):
		if c == ']' {
			s.depth--
		}
		kept = s.inElement
		s.inElement = false
		return '\n', kept
	case c == '[' || c == '{':
		s.depth++
	case (c == ']' || c == '}') && s.depth > 1:
		s.depth--
	}
	s.inString = c == '"'
	s.inElement = true
	return c, true
}
