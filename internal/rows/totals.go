package rows

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// An item may well be called "total". None is likely to be called "subtotal".
	totalWords     = []string{"total", "totals", "totale", "totaal", "sum", "summe", "gesamt"}
	onlyTotalWords = []string{"grand total", "subtotal", "sub-total", "sub total", "gesamtsumme", "gesamtergebnis"}

	amount = regexp.MustCompile(`^[-+−(\p{Sc}\p{Zs}]*\.?\d[\d.,'’\p{Zs}]*([eE][-+]?\d+)?[)%\p{Sc}\p{Zs}]*$`)

	errFalseTotals = ambiguity{optionErrorf("the row is named like totals, but its amounts are not the sums of the rows above it; " +
		"if it is data, give {keep-totals}, and if not, leave it out with {keep}")}
)

// lastLabel ends the totals of wc and du, which print no header.
const lastLabel = "total"

// totalsName says how much a row's label sounds like totals.
type totalsName int

const (
	noTotalsName totalsName = iota
	// A partialName starts or ends with such a word, as "North Total" and "Total Recall" do.
	partialName
	// A plainName is "Total" or "Sum", in a row with no empty field.
	plainName
	// A sparseName is such a word beside an empty field.
	sparseName
	// A sureName is "Subtotal" or the like.
	sureName
)

// mayStartTotals and endsInTotal cost an ordinary field one short comparison.
func mayStartTotals(field []byte) bool {
	if len(field) < 3 {
		return len(field) == 0
	}
	switch [3]byte{field[0] | lowerCaseBit, field[1] | lowerCaseBit, field[2] | lowerCaseBit} {
	case [3]byte{'t', 'o', 't'}, [3]byte{'s', 'u', 'm'}, [3]byte{'s', 'u', 'b'}, [3]byte{'g', 'r', 'a'}, [3]byte{'g', 'e', 's'}:
		return true
	}
	return false
}

func endsInTotal(field []byte) bool {
	return len(field) >= len("total") && field[len(field)-1]|lowerCaseBit == 'l' && hasTotalAtEnd(field)
}

// hasTotalAtEnd is false for a name such as requests_total or /cart/total.
func hasTotalAtEnd(field []byte) bool {
	start := len(field) - len("total")
	return bytes.EqualFold(field[start:], []byte("total")) && (start == 0 || strings.IndexByte("_./", field[start-1]) < 0)
}

// totalsName looks for a label, followed by nothing but amounts and empty fields. The label is the
// first field with text, or any that ends in "total".
func (l *layout) totalsName(fields [][]byte) totalsName {
	if len(fields) < 2 {
		return noTotalsName
	}
	if l.names == nil && string(fields[len(fields)-1]) == lastLabel && amount.Match(fields[0]) {
		return partialName
	}
	first := slices.IndexFunc(fields, hasRow)
	label := slices.IndexFunc(fields[:len(fields)-1], endsInTotal)
	if label < 0 && (first < 0 || !mayStartTotals(trim(fields[first]))) {
		return noTotalsName
	}
	label = max(label, first)
	name := nameOfLabel(strings.ToLower(string(bytes.TrimRight(trim(fields[label]), ": "))))
	if name == noTotalsName {
		return name
	}
	amounts := 0
	for _, field := range fields[label+1:] {
		field = trim(field)
		if amount.Match(field) {
			amounts++
		} else if !isMissing(field) {
			return noTotalsName
		}
	}
	switch {
	case amounts == 0:
		return noTotalsName
	case label > first:
		return partialName
	case name == plainName && 1+amounts < l.least:
		return sparseName
	}
	return name
}

func nameOfLabel(label string) totalsName {
	words := strings.FieldsFunc(label, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("():,", r) })
	switch {
	case slices.Contains(onlyTotalWords, label):
		return sureName
	case slices.Contains(totalWords, label):
		return plainName
	case len(words) == 0:
		return noTotalsName
	}
	for _, word := range []string{words[0], words[len(words)-1]} {
		if slices.Contains(totalWords, word) || slices.Contains(onlyTotalWords, word) {
			return partialName
		}
	}
	return noTotalsName
}

// beforeTotals returns whole records without their last row, if that may be a totals row. The row
// thus waits until another follows, and no mark covers it: a new export may add rows above it.
func (r *Reader) beforeTotals(text []byte) []byte {
	// So much text after the row is not kept waiting.
	const longestTail = maxRecord / 4
	var row record
	syntax := r.blocks.syntax
	for end := len(text); end > 0 && len(text)-end < longestTail; {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		_, err := syntax.split(text[start:end], &row)
		if err != nil && !isNoRow(err) {
			break
		}
		if row.filled() > 0 {
			if r.layout.totalsName(row.fields) != noTotalsName && syntax.whole(text[:start]) == start &&
				r.audit.verdict(r.blocks.pending.line+countLines(text[:start]), row.fields) != isData {
				return text[:start]
			}
			break
		}
		end = start
	}
	return text
}
