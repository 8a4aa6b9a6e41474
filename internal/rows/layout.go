package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// layout is where a file keeps the columns that a plan wants.
type layout struct {
	syntax syntax
	// names is nil where columns go by number.
	names []string
	// A row has at least least fields, and none after the first most that is not empty.
	least, most int
	columns     []column
	// rowIsValue is set if a row is a value, even for a kind that needs none.
	rowIsValue bool
	// ownTime is the column of a row's own time, if the format has one.
	ownTime string

	// A table may have rows that are not data. nameIndex is nil unless some may be headers.
	isTable, hasTotals bool
	nameIndex          *nameIndex
	lowerNames         map[string]bool
	// usualWidth is the number of fields in most of a table's first rows, or 0 if that is not known.
	usualWidth int

	// wholeLines is set if a field with no name is the whole line.
	wholeLines bool
	// hasEscapes is set if ASCII text can stand for any character.
	hasEscapes bool
	// offer says which columns there are, when a wanted one is not found.
	offer error
}

// bind finds the columns that a plan wants.
func (l *layout) bind(p *Plan) error {
	for _, w := range p.wants(l) {
		field, err := l.find(w)
		if err != nil {
			return err
		}
		l.columns = append(l.columns, column{want: w, field: field})
	}
	return nil
}

func (l *layout) find(w want) (int, error) {
	if w.column == "" && w.role == timeRole {
		return 0, optionErrorf("a range keeps rows by their own times, so choose a column with %s; %s", w.option, l.offer)
	}
	if w.column == "" {
		if l.least == 1 {
			return 0, nil
		}
		return 0, optionErrorf("choose a column with %s; %s", w.option, l.offer)
	}
	switch matches := l.matches(w.column); len(matches) {
	case 0:
		if _, err := strconv.Atoi(w.column); err == nil && l.names != nil && l.isTable {
			return 0, optionErrorf("there is no column %q for %s, and numbers need {no-header}; %s", w.column, w.option, l.offer)
		}
		return 0, optionErrorf("there is no column %q for %s; %s", w.column, w.option, l.offer)
	case 1:
		return matches[0], nil
	default:
		return 0, fmt.Errorf("columns %d and %d are both named %q; rename one", matches[0]+1, matches[1]+1, w.column)
	}
}

// matches returns the fields of the given name, or else those that differ only in case and spacing.
func (l *layout) matches(name string) []int {
	if l.names == nil {
		if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= l.most {
			return []int{number - 1}
		}
		if l.wholeLines && name == lineColumn {
			return []int{0}
		}
		return nil
	}
	var exact, loose []int
	folded := foldName(name)
	for field, candidate := range l.names {
		if candidate == name {
			exact = append(exact, field)
		} else if folded != "" && foldName(candidate) == folded {
			loose = append(loose, field)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// listNames puts the names into a message.
func (l *layout) listNames(format string) error {
	const longestList = 50
	var quoted []string
	for _, name := range l.names[:min(len(l.names), l.least, longestList)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if l.least > longestList {
		quoted = append(quoted, "...")
	}
	if !utf8.ValidString(strings.Join(l.names, " ")) {
		return optionErrorf("the header %s", errNotUTF8)
	}
	return optionErrorf(format, cmp.Or(strings.Join(quoted, ", "), "none"))
}

// describe names a field at the start of a message.
func (l *layout) describe(field int) string {
	switch {
	case field == envelopeTimeField:
		return "the envelope's time "
	case l.wholeLines && (l.names == nil || l.names[field] == ""):
		return ""
	case l.names == nil:
		return fmt.Sprintf("column %d: ", field+1)
	default:
		return fmt.Sprintf("column %.60q: ", l.names[field])
	}
}

// ignoresBlanks reports whether an empty row is no row. In a single column of values or items it is
// a missing one.
func (l *layout) ignoresBlanks() bool {
	return l.least > 1 || !l.readsValues()
}

func (l *layout) readsValues() bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.role == valueRole || c.role == itemRole })
}

// countsField reports whether a field gives the rows' values or weights.
func (l *layout) countsField(field int) bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.field == field && (c.role == valueRole || c.role == weightRole) })
}

func (l *layout) readsItems() bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.role == itemRole })
}
