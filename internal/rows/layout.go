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
	format Format
	syntax syntax
	// names is nil where columns go by number.
	names []string
	// A row has at least least fields, and none after the first most that is not empty.
	least, most int
	columns     []column
	// A table of several columns may have rows that are not data.
	hasTotals, repeatsHeader bool
}

// column is a wanted column and its place in a record.
type column struct {
	want
	field int
}

// bind finds the wanted columns.
func (l *layout) bind(wants []want) error {
	l.columns = make([]column, len(wants))
	for i, w := range wants {
		field, err := l.find(w)
		if err != nil {
			return err
		}
		l.columns[i] = column{w, field}
	}
	return nil
}

func (l *layout) find(w want) (int, error) {
	if w.column == "" && w.role == timeRole {
		return 0, fmt.Errorf("a range keeps rows by their own times, so choose a column with %s; %s", w.flag, l.offer())
	}
	if w.column == "" {
		if l.least == 1 {
			return 0, nil
		}
		return 0, fmt.Errorf("choose a column with %s; %s", w.flag, l.offer())
	}
	switch matches := l.matches(w.column); len(matches) {
	case 0:
		if _, err := strconv.Atoi(w.column); err == nil && l.names != nil && (l.format == CSV || l.format == TSV) {
			return 0, fmt.Errorf("there is no column %q for %s, and numbers need --no-header; %s", w.column, w.flag, l.offer())
		}
		return 0, fmt.Errorf("there is no column %q for %s; %s", w.column, w.flag, l.offer())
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

// offer says which columns there are.
func (l *layout) offer() string {
	const longestList = 50
	switch {
	case l.format == Lines:
		return "the file is read as one value or item a line; if it has columns, use --format csv, tsv, jsonl or access-log"
	case l.format == AccessLog:
		return "an access log has " + strings.Join(l.names, ", ") + "; for another kind of file use --format"
	case l.names == nil:
		return fmt.Sprintf("with --no-header, the columns are 1 to %d", l.most)
	}
	var quoted []string
	for _, name := range l.names[:min(l.least, longestList)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if l.least > longestList {
		quoted = append(quoted, "...")
	}
	switch list := strings.Join(quoted, ", "); {
	case !utf8.ValidString(strings.Join(l.names, " ")):
		return "the header " + errNotUTF8.Error()
	case l.format == JSONLines:
		return "the first lines have " + cmp.Or(list, "none") + " (--skip-bad lets a path be missing from them)"
	default:
		return "the header has " + list
	}
}

// describe names a field at the start of a message.
func (l *layout) describe(field int) string {
	switch {
	case l.format == Lines || l.format == JSONLines && l.names[field] == "":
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

// checkWidth refuses a row whose fields may have shifted.
func (l *layout) checkWidth(r *record) error {
	if n := len(r.fields); n >= l.least && (n <= l.most || r.filled() <= l.most) {
		return nil
	}
	model := "the header"
	if l.names == nil {
		model = "the first row"
	}
	if len(r.fields) < l.least {
		return fmt.Errorf("the row has only %d of the %d fields of %s", len(r.fields), l.least, model)
	}
	if l.most == 1 {
		return fmt.Errorf("the row has %d fields, but %s has 1; for commas in numbers give --decimal-comma or --decimal-point, "+
			"and for whole lines --format lines", r.filled(), model)
	}
	return fmt.Errorf("the row has %d fields, but %s has %d; quote a field that holds the delimiter, or give --delimiter", r.filled(), model, l.most)
}
