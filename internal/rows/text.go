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
