package rows

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"golang.org/x/text/unicode/norm"
)

// noBreakSpaces look like plain ones, and count as such.
var noBreakSpaces = [][]byte{[]byte("\u00a0"), []byte("\u2007"), []byte("\u202f")}

// isNormal reports whether appendNormal would leave text as it is. It may err towards false.
func isNormal(text []byte) bool {
	for _, space := range noBreakSpaces {
		if bytes.Contains(text, space) {
			return false
		}
	}
	return norm.NFC.QuickSpan(text) == len(text)
}

// appendNormal adds text in the form that items and labels have.
func appendNormal(normal, text []byte) []byte {
	for _, space := range noBreakSpaces {
		if bytes.Contains(text, space) {
			text = bytes.ReplaceAll(text, space, []byte{' '})
		}
	}
	return norm.NFC.Append(normal, text...)
}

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
