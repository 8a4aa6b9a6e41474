package rows

import (
	"bytes"
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	errOtherHeader = ambiguity{optionErrorf("the row is a header with other columns, as where different files are joined; " +
		"name each file by itself, or if the row is data, give {keep-totals}")}
	errHeaderOrItem = ambiguity{optionErrorf("the row is the same as the header, as where files are joined; if it is data, give {keep-totals}")}

	webAddress = regexp.MustCompile(`^(?:https?://\S+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)$`)
	plainYear  = regexp.MustCompile(`^(?:19|20)\d\d$`)
)

// headerKind says whether a row below a table's header is another.
type headerKind int

const (
	noHeader headerKind = iota
	sameHeader
	// An otherHeader has most of the names, in another order or among new ones.
	otherHeader
)

// nameIndex has a bit for the first byte and the length of each name.
type nameIndex [256]uint32

func newNameIndex(names []string) *nameIndex {
	index := new(nameIndex)
	for _, name := range names {
		if name != "" {
			index[name[0]|lowerCaseBit] |= 1 << (len(name) % 32)
		}
	}
	return index
}

// mayHave is false for most text that is no name. A nil index has none.
func (x *nameIndex) mayHave(text []byte) bool {
	return x != nil && len(text) > 0 && x[text[0]|lowerCaseBit]&(1<<(len(text)%32)) != 0
}

// headerKind needs the row's first field with text to be a name.
func (l *layout) headerKind(fields [][]byte) headerKind {
	first := slices.IndexFunc(fields, hasRow)
	if first < 0 || !l.nameIndex.mayHave(trim(fields[first])) {
		return noHeader
	}
	inPlace, found := 0, map[string]bool{}
	for i, field := range fields {
		name := strings.ToLower(string(trim(field)))
		if i < l.least && strings.EqualFold(name, l.names[i]) {
			inPlace++
		}
		if l.lowerNames[name] && name != "" {
			found[name] = true
		}
	}
	switch {
	case inPlace == l.least && !slices.ContainsFunc(fields[l.least:], hasRow):
		return sameHeader
	case len(found) > 1 && 2*len(found) > l.least:
		return otherHeader
	default:
		return noHeader
	}
}

// watchForHeaders prepares headerKind.
func (l *layout) watchForHeaders() {
	l.nameIndex = newNameIndex(l.names)
	l.lowerNames = map[string]bool{}
	for _, name := range l.names {
		l.lowerNames[strings.ToLower(name)] = true
	}
}

func isNumber(text string) bool {
	return DecimalPoint.reads([]byte(text)) || DecimalComma.reads([]byte(text))
}

// isDatum reports whether text is an address, a number or a time, and so hardly a column's name.
func isDatum(text string) bool {
	_, addressErr := netip.ParseAddr(text)
	_, timeErr := new(timeReader).parse([]byte(text))
	return isNumber(text) || addressErr == nil || webAddress.MatchString(text) || timeErr == nil || dateOrClock.MatchString(text)
}

// checkNames refuses a first row that is unlikely to be the header, when no column's name has shown that it is.
func (t *tableStart) checkNames(text []byte) error {
	names := t.names[:t.least]
	datum := slices.IndexFunc(names, func(name string) bool { return isDatum(name) && (!plainYear.MatchString(name) || len(names) == 1) })
	switch {
	case !slices.ContainsFunc(names, func(name string) bool { return !isNumber(name) }):
		return optionErrorf("its first row has numbers such as %.60q, not names; if it has no header, give {no-header}", names[0])
	case datum >= 0:
		return optionErrorf("its first row has %.60q, which is no name; if it has no header, give {no-header}", names[datum])
	case len(names[0]) > 1 && names[0][0] == '#':
		return optionErrorf("its first row %.60q may be a comment or the header; name one of its columns, or give {comment} '#'", names[0])
	case t.least == 1 && isAboveHeader(text[t.to:]):
		return optionErrorf("its first row %.60q may be a title, as an empty line follows; name the column with {item} or {value}", names[0])
	}
	return nil
}

// isAboveHeader reports whether text starts with an empty line and a word, and is not double-spaced.
func isAboveHeader(text []byte) bool {
	isEmpty := func(line []byte) bool { return strings.Trim(string(trim(line)), `,;"`) == "" }
	line, length := firstLine(text)
	if !isEmpty(line) {
		return false
	}
	for length < len(text) && isEmpty(line) {
		text = text[length:]
		line, length = firstLine(text)
	}
	next, _ := firstLine(text[length:])
	return !isEmpty(line) && !isEmpty(next) && !isDatum(strings.Trim(string(trim(line)), `"`))
}

// checkSubheader refuses to count a first row of units or of further names. Where a value or an item
// is read, its column tells which row is the header, and a unit is no number.
func (r *Reader) checkSubheader() error {
	l := r.layout
	if r.plan.NoHeader || r.plan.KeepTotals || len(r.plan.Keep) > 0 || l.readsValues() {
		return nil
	}
	var first [][]byte
	line, below := 0, make([]sample, l.most)
	for row, err := range r.blocks.pendingRecords() {
		if err != nil || row.filled() == 0 {
			continue
		}
		fields := row.fields[:min(len(row.fields), l.most)]
		if first == nil && bytes.ContainsFunc(bytes.Join(fields, nil), unicode.IsDigit) {
			return nil
		}
		for i, field := range fields {
			if line == 0 {
				first = append(first, bytes.Clone(trim(field)))
			} else {
				below[i].add(trim(field))
			}
		}
		line = cmp.Or(line, row.line)
	}
	for i, field := range first {
		if !isMissing(field) && len(below[i]) > 1 && !slices.ContainsFunc(below[i], func(text string) bool { return !isNumber(text) }) {
			return &placedError{line, optionErrorf("the row has %.60q above a column of numbers, so it may be units or a second header; "+
				"leave it out with {keep}, or if it is data, give {keep-totals}", field)}
		}
	}
	return nil
}
