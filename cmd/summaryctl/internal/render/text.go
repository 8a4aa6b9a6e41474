package render

import (
	"unicode"

	"golang.org/x/text/width"

	"github.com/summaryd/summaryd/internal/printable"
)

// Escape makes text safe for one line of a terminal.
func Escape(text string) string { return printable.Escape(text) }

// displayWidth returns how many columns of a terminal the text takes.
func displayWidth(text string) int {
	columns := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
