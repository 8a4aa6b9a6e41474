package rows

import (
	"bytes"
	"regexp"
	"slices"
)

var (
	// An item may well be called "total". None is likely to be called "subtotal".
	totalWords     = []string{"total", "totals", "totale", "totaal", "sum", "summe", "gesamt"}
	onlyTotalWords = []string{"grand total", "subtotal", "sub-total", "sub total"}

	amount = regexp.MustCompile(`^[-+−(\p{Sc}\p{Zs}]*\.?\d[\d.,'’\p{Zs}]*([eE][-+]?\d+)?[)%\p{Sc}\p{Zs}]*$`)
)

// rowKind says whether a row of a table is data.
type rowKind int

const (
	dataRow rowKind = iota
	// A totalsRow is a word such as "Total" and then only amounts and empty fields.
	totalsRow
	// A doubtfulRow is that with no empty field. It is a totals row if it is the last, else data.
	doubtfulRow
	// A headerRow repeats the header, as where files are joined.
	headerRow
)

// kindOf costs an ordinary row two short comparisons.
func (l *layout) kindOf(fields [][]byte) rowKind {
	if last := l.least - 1; l.repeatsHeader && last < len(fields) {
		if field, name := fields[last], l.names[last]; len(field) >= len(name) && field[0] == name[0] && l.isHeader(fields) {
			return headerRow
		}
	}
	if l.hasTotals && len(fields) > 1 && mayStartTotals(fields[0]) {
		return l.kindOfTotals(fields)
	}
	return dataRow
}

func (l *layout) isHeader(fields [][]byte) bool {
	for i := l.least - 1; i >= 0; i-- {
		field := trim(fields[i])
		if i == 0 {
			// A joined file brings its byte-order mark, which hides any quote after it.
			field = bytes.Trim(field, "\ufeff\"")
		}
		if string(field) != l.names[i] {
			return false
		}
	}
	return true
}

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

func (l *layout) kindOfTotals(fields [][]byte) rowKind {
	first := slices.IndexFunc(fields, hasRow)
	if first < 0 || !mayStartTotals(fields[first]) {
		return dataRow
	}
	word := bytes.TrimRight(trim(fields[first]), ": ")
	is := func(known string) bool { return len(word) == len(known) && bytes.EqualFold(word, []byte(known)) }
	certain := slices.ContainsFunc(onlyTotalWords, is)
	if !certain && !slices.ContainsFunc(totalWords, is) {
		return dataRow
	}
	amounts := 0
	for _, field := range fields[first+1:] {
		if field = trim(field); amount.Match(field) {
			amounts++
		} else if !isMissing(field) {
			return dataRow
		}
	}
	switch {
	case amounts == 0:
		return dataRow
	case certain || 1+amounts < l.least:
		return totalsRow
	default:
		return doubtfulRow
	}
}

// beforeTotals returns whole records without their last row, if that may be a totals row. The row
// thus waits until another follows, and no mark covers it: a new export may add rows above it.
func (l *layout) beforeTotals(text []byte) []byte {
	// So much text after the row is not kept waiting.
	const longestTail = maxRecord / 4
	var r record
	for end := len(text); end > 0 && len(text)-end < longestTail; {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		if _, err := l.syntax.split(text[start:end], &r); err != nil {
			break
		}
		if r.filled() > 0 {
			if kind := l.kindOf(r.fields); (kind == totalsRow || kind == doubtfulRow) && l.syntax.whole(text[:start]) == start {
				return text[:start]
			}
			break
		}
		end = start
	}
	return text
}
