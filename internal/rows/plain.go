package rows

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/summaryd/summaryd/internal/wire"
)

const everyByte = 0x0101010101010101

// plainRows is an index of a block in which no quote is special, so that every delimiter and line
// end ends a field. Finding them all at once costs far less than a search for each: see BenchmarkSplit.
type plainRows struct {
	text []byte
	// ends holds the place of each field's end. Those before next have been passed.
	ends []uint32
	next int
}

// reset takes a new block, in which no field has been found.
func (p *plainRows) reset(text []byte) { *p = plainRows{text: text, ends: p.ends[:0]} }

// index finds the fields of the block, if it is plain.
func (p *plainRows) index(s syntax) {
	text := p.text
	switch s := s.(type) {
	case lineSyntax:
		p.ends = appendEnds(p.ends, text, '\n')
	case delimited:
		if s.delimiter < utf8.RuneSelf && bytes.IndexByte(text, '"') < 0 {
			p.ends = appendEnds(p.ends, text, s.delimiter)
		}
	}
}

// appendEnds adds the place of each delimiter and line end.
func appendEnds(ends []uint32, text []byte, delimiter byte) []uint32 {
	const span = 64
	for at := 0; at < len(text); at += span {
		var found uint64
		if rest := text[at:]; len(rest) >= span {
			found = findEnds((*[span]byte)(rest), delimiter)
		} else {
			var padded [span]byte
			n := copy(padded[:], rest)
			found = findEnds(&padded, delimiter) & (1<<n - 1)
		}
		old, n := len(ends), bits.OnesCount64(found)
		ends = slices.Grow(ends, n)[:old+n]
		for i := old; i < len(ends); i++ {
			ends[i] = uint32(at + bits.TrailingZeros64(found))
			found &= found - 1
		}
	}
	return ends
}

// findEnds returns a bit for each byte of text that is the delimiter or a line end.
func findEnds(text *[64]byte, delimiter byte) uint64 {
	d := everyByte * uint64(delimiter)
	return endsInWord(text[0:], d) | endsInWord(text[8:], d)<<8 | endsInWord(text[16:], d)<<16 | endsInWord(text[24:], d)<<24 |
		endsInWord(text[32:], d)<<32 | endsInWord(text[40:], d)<<40 | endsInWord(text[48:], d)<<48 | endsInWord(text[56:], d)<<56
}

// endsInWord does the same for eight bytes. The delimiter is ASCII, and repeated in every byte.
func endsInWord(text []byte, delimiters uint64) uint64 {
	// Multiplying by gather moves the top bits of a word's bytes into its top byte.
	const lowBits, lineEnds, gather = everyByte * 0x7F, everyByte * '\n', 0x0002040810204081
	word := binary.LittleEndian.Uint64(text)
	low := word & lowBits
	// Adding lowBits sets the top bit of each byte that is not zero.
	others := ((low^delimiters)+lowBits)&((low^lineEnds)+lowBits) | word
	return ^(others | lowBits) * gather >> 56
}

// plainRun is how many rows are taken at a time. Their short texts cannot overfill a batch.
const plainRun = 32

// appendPlainRows adds the rows from start on, up to one that needs more thought: one that is bad,
// skipped, or perhaps not data. It returns where it stopped.
func (e *encoder) appendPlainRows(start, line int) (end, rows int) {
	p, l, b := &e.plain, e.reader.layout, e.builders[0]
	for p.next < len(p.ends) && int(p.ends[p.next]) < start {
		p.next++
	}
	text, width := p.text, l.most
	for taken := plainRun; taken == plainRun && !b.isFull(); rows += taken {
		ends := p.ends[p.next:]
		plain := l.countPlain(text, start, ends[:min(len(ends), plainRun*width)])
		if plain == 0 {
			break
		}
		taken = b.appendShortTexts(text, start, ends[:plain*width], width)
		for ; taken < plain && !b.isFull(); taken++ {
			if !b.appendPlainRow(text, fieldStart(start, ends, taken*width), ends[taken*width:], line+rows+taken) {
				break
			}
		}
		start = fieldStart(start, ends, taken*width)
		p.next += taken * width
	}
	return start, rows
}

// fieldStart returns where the field starts that ends at ends[i], given where the first does.
func fieldStart(first int, ends []uint32, i int) int {
	if i == 0 {
		return first
	}
	return int(ends[i-1]) + 1
}

// countPlain counts the rows from start on that are plainly data: each is one line with all its fields,
// and is no blank, header or totals row.
func (l *layout) countPlain(text []byte, start int, ends []uint32) (rows int) {
	width, isTable, hasTotals := l.most, l.isTable, l.hasTotals
	hasLastLabel := hasTotals && l.names == nil
	for ; len(ends) >= max(width, 1); ends = ends[width:] {
		first, last := text[start:ends[0]], ends[width-1]
		if len(first) == 0 || int8(first[0]) <= ' ' || text[last] != '\n' {
			return rows
		}
		if isTable && (l.nameIndex.mayHave(trim(first)) || hasTotals && mayStartTotals(first)) {
			return rows
		}
		if hasLastLabel && endsInTotal(text[:last]) {
			return rows
		}
		for _, end := range ends[:width-1] {
			if text[end] == '\n' || hasTotals && text[end-1]|lowerCaseBit == 'l' && endsInTotal(text[:end]) {
				return rows
			}
		}
		start = int(last) + 1
		rows++
	}
	return rows
}

// appendShortTexts adds whole rows a column at a time, which is far quicker, while all their fields
// are short texts that need no change. It returns how many.
func (b *builder) appendShortTexts(text []byte, start int, ends []uint32, width int) (rows int) {
	rows = len(ends) / width
	for i := range b.columns {
		c := &b.columns[i]
		if !b.ascii || c.role != itemRole && c.role != labelRole {
			return 0
		}
		for row, at := 0, c.field; row < rows; row, at = row+1, at+width {
			if field := text[fieldStart(start, ends, at):ends[at]]; len(field) >= 0x80 || !isTrimmed(field) {
				rows = row
			}
		}
	}
	for i := range b.columns {
		c := &b.columns[i]
		encoded := c.wire
		for at := c.field; at < rows*width; at += width {
			encoded = appendShortText(encoded, text[fieldStart(start, ends, at):ends[at]])
		}
		b.size += len(encoded) - len(c.wire)
		c.wire = encoded
	}
	return rows
}

// appendShortText copies a fixed length where it can, which takes no call.
func appendShortText(encoded, field []byte) []byte {
	const fixed = 16
	encoded = append(encoded, wire.TextTag, byte(len(field)))
	n := len(encoded)
	if len(field) > fixed || cap(field) < fixed || cap(encoded) < n+fixed {
		return append(encoded, field...)
	}
	*(*[fixed]byte)(encoded[n : n+fixed]) = [fixed]byte(field[:fixed])
	return encoded[:n+len(field)]
}

// appendPlainRow adds a row to every column, or leaves the builder as it was.
func (b *builder) appendPlainRow(text []byte, start int, ends []uint32, line int) bool {
	size := 0
	for i := range b.columns {
		c, from := &b.columns[i], start
		if c.field > 0 {
			from = int(ends[c.field-1]) + 1
		}
		field := text[from:ends[c.field]]
		if !isTrimmed(field) {
			field = trimSpaces(field)
		}
		c.rowStart = len(c.wire)
		// The length of a short text is one byte.
		if n := len(field); b.ascii && (c.role == itemRole || c.role == labelRole) && n > 0 && n < 0x80 {
			c.wire = append(append(c.wire, wire.TextTag, byte(n)), field...)
		} else if b.appendField(c, field, line) != nil {
			b.dropRow(i + 1)
			return false
		}
		size += len(c.wire)
	}
	b.size = size
	return true
}
