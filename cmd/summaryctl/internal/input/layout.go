package input

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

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
	if w.column == "" {
		if l.least == 1 {
			return 0, nil
		}
		return 0, fmt.Errorf("choose a column with %s; %s", w.flag, l.offer())
	}
	switch matches := l.matches(w.column); len(matches) {
	case 0:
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
		return "the file is read as one value or item a line; if it has columns, use --format csv, tsv or access-log"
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
	return "the header has " + strings.Join(quoted, ", ")
}

// describe names a field at the start of a message.
func (l *layout) describe(field int) string {
	switch {
	case l.format == Lines:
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
	return l.least > 1 || !slices.ContainsFunc(l.columns, func(c column) bool { return c.role == valueRole || c.role == itemRole })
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
	return fmt.Errorf("the row has %d fields, but %s has %d; quote a field that holds the delimiter", r.filled(), model, l.most)
}

// tableStart is a guess at a table's first row.
type tableStart struct {
	layout
	// The row is the text from one place to the other.
	from, to int
	// found counts the wanted columns that it names.
	found int
}

// findTable reads the layout of a table from its first lines. The header is the first row that
// names the wanted columns, with the delimiter that gives it the most fields; rows above it are
// titles. If none does, it is the row that comes nearest.
func findTable(text []byte, format Format, plan *Plan) (best tableStart) {
	const maxTitleLines = 30
	wants := plan.wants(format)
	for from, line := 0, 0; from < len(text) && line <= maxTitleLines; line++ {
		row := plan.readTableStart(text, from, format, wants)
		if best.least == 0 || row.found > best.found || row.found == best.found && best.isPaddedTitle() && row.least > 1 {
			best = row
		}
		if best.least > 0 && (plan.NoHeader || best.found == len(wants) && !best.isPaddedTitle()) {
			break
		}
		_, length := firstLine(text[from:])
		from += length
	}
	return best
}

// isPaddedTitle reports whether the row is a lone cell as a spreadsheet saves it: "Title,,,".
func (t *tableStart) isPaddedTitle() bool { return t.least == 1 && t.most > 1 && t.found == 0 }

// readTableStart takes the row at the given place for the first, by the delimiter that suits it best.
func (p *Plan) readTableStart(text []byte, from int, format Format, wants []want) tableStart {
	var rows []tableStart
	for i, delimiter := range p.delimiters(format) {
		var r record
		row := tableStart{layout: layout{format: format, syntax: delimited{delimiter}}, from: from}
		length, err := row.syntax.split(text[from:], &r)
		if err == nil {
			row.to, row.least, row.most = from+length, r.filled(), len(r.fields)
		}
		if !p.NoHeader {
			row.name(r.fields, wants)
		}
		// A TSV file leaves tabs only for a header that shows it must.
		if format == TSV && i > 0 && row.found == 0 {
			continue
		}
		if p.NoHeader && row.most > 1 {
			return row
		}
		rows = append(rows, row)
	}
	return slices.MaxFunc(rows, func(a, b tableStart) int {
		return cmp.Or(cmp.Compare(a.found, b.found), cmp.Compare(a.most, b.most))
	})
}

func (t *tableStart) name(fields [][]byte, wants []want) {
	for _, field := range fields[:t.most] {
		t.names = append(t.names, string(trim(field)))
	}
	for _, w := range wants {
		if w.column != "" && len(t.matches(w.column)) > 0 {
			t.found++
		}
	}
}

func (p *Plan) delimiters(format Format) []byte {
	switch {
	case p.Delimiter != 0:
		return []byte{p.Delimiter}
	case format == TSV:
		return []byte{'\t', ',', ';'}
	default:
		return []byte{',', ';', '\t'}
	}
}
