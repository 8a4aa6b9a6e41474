// Package printable writes values as people read them, for terminals and charts alike.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape makes text safe for one line of a terminal or a chart. Control characters, direction
// overrides, noncharacters and invalid bytes become escapes such as \n and \x1b.
func Escape(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if Unsafe(r) || r == utf8.RuneError && size == 1 {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Unsafe reports whether Escape escapes a character.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) ||
		r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
}
