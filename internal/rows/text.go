package rows

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/unicode/norm"
)

// isNormal reports whether notation.Text would leave a trimmed field as it is. It may err towards false.
func isNormal(field []byte) bool {
	return norm.NFC.QuickSpan(field) == len(field) && !bytes.ContainsFunc(field, isOddSpace)
}

func isOddSpace(r rune) bool { return r >= utf8.RuneSelf && unicode.IsSpace(r) }

// isPlainText reports whether text needs no checking or normalizing.
func isPlainText(text []byte) bool { return isASCII(text) && bytes.IndexByte(text, 0) < 0 }

func isASCII(text []byte) bool {
	var all uint64
	for order := binary.LittleEndian; len(text) >= 32; text = text[32:] {
		all |= order.Uint64(text) | order.Uint64(text[8:]) | order.Uint64(text[16:]) | order.Uint64(text[24:])
	}
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// asString returns text with no copy, so the result holds only while text is unchanged.
func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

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

func hasRow(text []byte) bool { return len(trim(text)) > 0 }

// withoutMarks returns a line with no byte-order mark before it and no CR after it.
func withoutMarks(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(line, byteOrderMark), []byte{'\r'})
}

func cutAt(text []byte, separator byte) (before, after []byte) {
	if at := bytes.IndexByte(text, separator); at >= 0 {
		return text[:at], text[at+1:]
	}
	return text, nil
}

func hasPrefix(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	// These are too short for a call to pay.
	for i := range len(prefix) {
		if text[i] != prefix[i] {
			return false
		}
	}
	return true
}
