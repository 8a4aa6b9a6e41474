package rows

import (
	"bytes"
	"errors"
)

var errBadQuote = errors.New(`a field opens with a quote but does not end with one; write a quote inside a field as ""`)

// delimited is CSV as in RFC 4180, with any delimiter. A quote is special only at a field's start.
//
// A record with a broken quoted field ends on the line where that field opens, so that one stray
// quote cannot swallow the rows after it. Package csv can neither do that nor allow spaces after a
// closing quote, and BenchmarkSplit shows what it would cost.
type delimited struct {
	delimiter byte
	// comment starts a line in which a quote opens nothing. It may be "".
	comment string
}

// forgivesQuotes reports whether a broken quoted field is plain text. Most programs that write tabs
// never quote.
func (d delimited) forgivesQuotes() bool { return d.delimiter == '\t' }

// whole hops from quote to quote, so text without any costs one search.
func (d delimited) whole(text []byte) int {
	recordStart := 0
	for at := 0; ; {
		gap := bytes.IndexByte(text[at:], '"')
		if gap < 0 {
			return len(text)
		}
		open := at + gap
		if end := bytes.LastIndexByte(text[at:open], '\n'); end >= 0 {
			recordStart = at + end + 1
		}
		at = open + 1
		if !d.endsAtFieldStart(text[:open]) || isComment(text[recordStart:], d.comment) {
			continue
		}
		switch closing, end := d.closeQuote(text[open:]); {
		case end >= 0:
			at = open + end
		case closing < 0 && len(text)-open < maxRecord:
			return recordStart
		case !d.forgivesQuotes():
			line, _ := firstLine(text[open:])
			at = open + len(line)
		}
	}
}

func (d delimited) endsAtFieldStart(text []byte) bool {
	n := len(text)
	for n > 0 && text[n-1] == ' ' && d.delimiter != ' ' {
		n--
	}
	if bytes.HasSuffix(text[:n], byteOrderMark) && (n == len(byteOrderMark) || text[n-len(byteOrderMark)-1] == '\n') {
		return true
	}
	return n == 0 || text[n-1] == d.delimiter || text[n-1] == '\n'
}

// closeQuote finds the quote that closes the one at the start of text, and the end of the field.
// Each is -1 if there is none.
func (d delimited) closeQuote(text []byte) (closing, end int) {
	for window := text[:min(len(text), maxRecord)]; ; closing++ {
		gap := bytes.IndexByte(window[min(closing+1, len(window)):], '"')
		if gap < 0 {
			return -1, -1
		}
		closing += gap + 1
		if closing+1 == len(text) || text[closing+1] != '"' {
			break
		}
	}
	for end = closing + 1; end < len(text) && text[end] != d.delimiter && text[end] != '\n'; end++ {
		if text[end] != ' ' && text[end] != '\r' {
			return closing, -1
		}
	}
	return closing, end
}

func (d delimited) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	for at := len(line) - len(bytes.TrimPrefix(line, byteOrderMark)); ; at++ {
		for at < len(line) && line[at] == ' ' && d.delimiter != ' ' {
			at++
		}
		if at < len(line) && line[at] == '"' {
			if closing, end := d.closeQuote(text[at:]); end >= 0 {
				quoted := text[at+1 : at+closing]
				at += end
				if at > len(line) {
					r.innerLines += countLines(quoted)
					rest, restLength := firstLine(text[at:])
					line, length = text[:at+len(rest)], at+restLength
				}
				r.appendQuoted(quoted)
				if at == len(line) {
					return length, nil
				}
				continue
			}
			if !d.forgivesQuotes() {
				return length, errBadQuote
			}
		}
		gap := bytes.IndexByte(line[at:], d.delimiter)
		if gap < 0 {
			r.fields = append(r.fields, line[at:])
			return length, nil
		}
		r.fields = append(r.fields, line[at:at+gap])
		at += gap
	}
}

// appendQuoted adds the field that lay between two quotes.
func (r *record) appendQuoted(quoted []byte) {
	if r.innerLines == 0 && bytes.IndexByte(quoted, '"') < 0 {
		r.fields = append(r.fields, quoted)
		return
	}
	start := len(r.scratch)
	for i := 0; i < len(quoted); i++ {
		if quoted[i] != '\r' {
			r.scratch = append(r.scratch, quoted[i])
		}
		if quoted[i] == '"' {
			i++
		}
	}
	r.fields = append(r.fields, r.scratch[start:])
}
