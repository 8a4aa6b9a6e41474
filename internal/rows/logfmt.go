package rows

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-logfmt/logfmt"
)

// Logfmt has key=value pairs.
const Logfmt Format = "logfmt"

func init() { formats[Logfmt] = (*Reader).readLogfmtLayout }

var (
	errNoPairs = optionErrorf("the line has no key=value pair; check {format}")

	// Many programs leave a value such as /a?b=1 without the quotes that the decoder needs.
	stringOrBareEquals = regexp.MustCompile(doubleQuoted + `|=[^\s"=]*=[^\s"]*`)
)

func (r *Reader) readLogfmtLayout(text []byte) error {
	if !hasRow(text) {
		return nil
	}
	var pairs pairReader
	l, err := r.pickKeys(text, func(list *keyList, line []byte) error {
		return pairs.read(line, func(key, value []byte) { list.add(string(key), value) })
	})
	if err != nil {
		return err
	}
	l.syntax = &logfmtSyntax{keys: l.names}
	r.layout = l
	return nil
}

// logfmtSyntax takes the last value of a key that comes twice.
type logfmtSyntax struct {
	lineSyntax
	keys []string
}

func (s *logfmtSyntax) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	line = trim(line)
	if len(line) == 0 {
		return length, nil
	}
	r.startPicked(len(s.keys), line)
	return length, r.pairs.read(line, func(key, value []byte) {
		if field := slices.Index(s.keys, asString(key)); field >= 0 {
			r.fields[field] = value
		}
	})
}

// pairReader feeds one decoder line after line, since each new one allocates a buffer.
type pairReader struct {
	decoder *logfmt.Decoder
	room    int
	input   bytes.Buffer
}

// read passes each pair to take, and may pass the first ones twice. They hold until the next call.
func (p *pairReader) read(line []byte, take func(key, value []byte)) error {
	if bytes.IndexByte(line, '=') < 0 {
		return errNoPairs
	}
	err := p.decode(line, take)
	if err != nil && p.decode(stringOrBareEquals.ReplaceAllFunc(line, quoteValue), take) == nil {
		return nil
	}
	return err
}

// quoteValue turns =TEXT into ="TEXT", and leaves a string as it is.
func quoteValue(match []byte) []byte {
	if match[0] == '"' {
		return match
	}
	return fmt.Appendf(nil, `="%s"`, bytes.ReplaceAll(match[1:], []byte(`\`), []byte(`\\`)))
}

func (p *pairReader) decode(line []byte, take func(key, value []byte)) error {
	p.input.Reset()
	p.input.Write(line)
	p.input.WriteByte('\n')
	// A decoder stops for good at an error, and has a buffer of one size.
	if p.decoder == nil || p.decoder.Err() != nil || p.input.Len() >= p.room {
		p.room = max(2*p.input.Len(), 512)
		p.decoder = logfmt.NewDecoderSize(&p.input, p.room)
	}
	for p.decoder.ScanRecord(); p.decoder.ScanKeyval(); {
		take(p.decoder.Key(), p.decoder.Value())
	}
	if syntaxErr, ok := errors.AsType[*logfmt.SyntaxError](p.decoder.Err()); ok {
		return fmt.Errorf("the line is not logfmt: %s at byte %d", syntaxErr.Msg, syntaxErr.Pos)
	}
	return p.decoder.Err()
}
