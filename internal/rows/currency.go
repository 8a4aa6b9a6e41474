package rows

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	errCurrencies = ambiguity{optionErrorf("has a currency sign that the first rows do not all share; " +
		"choose rows with {keep}, or take signs off with {rewrite}")}

	// R$ and US$ are signs too.
	currencySign = regexp.MustCompile(`[A-Z]{0,2}\p{Sc}`)
)

// findCurrency returns the one sign that some fields have, or "".
func findCurrency(fields [][]byte) string {
	var found []byte
	for _, field := range fields {
		if isASCII(field) && bytes.IndexByte(field, '$') < 0 {
			continue
		}
		sign := currencySign.Find(field)
		if found != nil && sign != nil && !bytes.Equal(sign, found) {
			return ""
		}
		if sign != nil {
			found = sign
		}
	}
	return string(found)
}

// cutCurrency takes a sign off either end of a number, or from behind its minus.
func cutCurrency(field []byte, sign string) []byte {
	if sign == "" {
		return field
	}
	before, after, found := bytes.Cut(field, []byte(sign))
	before, after = trim(before), trim(after)
	switch _, unsigned := cutSign(before); {
	case !found:
		return field
	case len(after) == 0:
		return before
	case len(before) == 0:
		return after
	case len(unsigned) == 0:
		return slices.Concat(before, after)
	default:
		return field
	}
}
