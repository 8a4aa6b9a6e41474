package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ParseEncoding returns the encoding of the given name. UTF-8 is nil, since it needs no decoder.
func ParseEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(name)
	switch {
	case err != nil:
		return nil, errors.New("give a name such as utf-8, windows-1252, latin1, utf-16le, shift_jis or gbk")
	case found == unicode.UTF8:
		return nil, nil
	}
	return found, nil
}

// Decode returns text as UTF-8. A byte-order mark overrides the encoding.
func Decode(r io.Reader, from encoding.Encoding) io.Reader {
	text := bufio.NewReader(r)
	var decoder transform.Transformer = transform.Nop
	if from != nil {
		decoder = from.NewDecoder()
	}
	first, err := text.Peek(1)
	// A log that is truncated under its writer goes on at the old place, after zeros.
	for ; from == nil && err == nil && first[0] == 0; first, err = text.Peek(1) {
		start, _ := text.Peek(text.Buffered())
		_, _ = text.Discard(len(start) - len(bytes.TrimLeft(start, "\x00"))) // They are in the buffer.
	}
	// Looking for a mark that cannot be there would hold back a first line of two bytes.
	switch {
	case err != nil:
		return failedReader{err}
	case first[0] >= 0xEF:
		return transform.NewReader(text, unicode.BOMOverride(decoder))
	case from != nil:
		return transform.NewReader(text, decoder)
	default:
		return text
	}
}

// failedReader repeats an error that bufio.Reader gives only once.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
