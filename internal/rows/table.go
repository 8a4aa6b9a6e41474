package rows

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
)

// The formats of tables.
const (
	CSV Format = "csv"
	TSV Format = "tsv"
)

func init() {
	for _, format := range []Format{CSV, TSV} {
		formats[format] = func(r *Reader, start []byte) error { return r.readTableLayout(start, format) }
	}
}

var (
	quotedText = regexp.MustCompile(`"[^"]*"`)
	// Excel takes the delimiter from such a first line.
	separatorLine = regexp.MustCompile(`^"?(?i:sep)=([\t -!#-~])"?[,;\t]*\r?(?:\n|$)`)
	fieldsLine    = regexp.MustCompile(`(?m)^#Fields: `)
)

// cutSeparator returns the delimiter that a first line names, or 0, and the text after that line.
func cutSeparator(text []byte) (delimiter byte, rest []byte) {
	if match := separatorLine.FindSubmatch(text[:min(len(text), 1<<10)]); match != nil {
		return match[1][0], text[len(match[0]):]
	}
	return 0, text
}

func (r *Reader) readTableLayout(text []byte, format Format) error {
	named, text := cutSeparator(text)
	if named != 0 {
		r.blocks.discardLines(1)
	}
	if !hasRow(text) {
		return nil
	}
	if text[0] == '#' && fieldsLine.Match(text[:lengthOfLines(text, maxTitleLines)]) {
		return optionErrorf("it is a W3C log, whose #Fields line would shift the columns of a table; give {format} w3c")
	}
	delimiters, err := r.plan.delimiters(text, format, cmp.Or(r.plan.Delimiter, named))
	if err != nil {
		return err
	}
	start := r.plan.findTable(text, format, delimiters)
	if start.least == 0 {
		return optionErrorf("its first lines hold no row with a field in it; check the quotes and {format}")
	}
	return r.useTable(text, &start)
}

// useTable passes the header of a table, and finds the plan's columns in it.
func (r *Reader) useTable(text []byte, start *tableStart) error {
	// The fence that closes it would be a row.
	if hasPrefix(trim(text), fence) && !r.plan.NoGuessing {
		return errors.New("its first line is no row of a table")
	}
	l := &start.layout
	l.isTable = true
	l.offer = l.listNames("the header has %s")
	if r.plan.NoHeader {
		l.least = l.most
		l.offer = optionErrorf("with {no-header}, the columns are 1 to %d", l.most)
	} else if err := r.passHeader(text, start); err != nil {
		return err
	}
	if err := l.bind(r.plan); err != nil {
		return err
	}
	r.layout = l
	if !r.plan.NoHeader && (l.least > 1 || !r.plan.NoGuessing && !r.plan.KeepTotals) {
		l.watchForHeaders()
	}
	l.hasTotals = !r.plan.NoGuessing && !r.plan.KeepTotals && l.least > 1
	return nil
}

func (r *Reader) passHeader(text []byte, header *tableStart) error {
	if header.found == 0 && !r.plan.NoGuessing {
		if err := header.checkNames(text); err != nil {
			return err
		}
	}
	if above := text[:header.from]; hasRow(above) {
		r.titleLines = r.blocks.pending.line - 1 + countLines(above)
	}
	r.blocks.discardLines(1 + countLines(text[:header.to-1]))
	return nil
}

// tableStart is a guess at a table's first row.
type tableStart struct {
	layout
	// The row is the text from one place to the other.
	from, to int
	// found counts the wanted columns that it names, and wanted those that have a name.
	found, wanted int
}

const maxTitleLines = 30

// findTable reads the layout of a table from its first lines. The header is the first row that
// names the wanted columns, with the delimiter that gives it the most fields; rows above it are
// titles. If none does, it is the row that comes nearest.
func (p *Plan) findTable(text []byte, format Format, delimiters []byte) (best tableStart) {
	var above tableStart
	for from, titles := 0, 0; from < len(text) && titles <= maxTitleLines; {
		line, length := firstLine(text[from:])
		if hasRow(line) {
			row := p.readTableStart(text, from, format, delimiters)
			isBetter := row.found > best.found || row.found == best.found && best.isPaddedTitle() && row.least > 1
			if best.least == 0 || isBetter && !row.isDataUnder(&above) {
				best = row
			}
			if best.least > 0 && (p.NoHeader || p.NoGuessing || best.found == best.wanted && !best.isPaddedTitle()) {
				break
			}
			above = row
			titles++
		}
		from += length
	}
	return best
}

// isPaddedTitle reports whether the row is a lone cell as a spreadsheet saves it: "Title,,,".
func (t *tableStart) isPaddedTitle() bool { return t.least == 1 && t.most > 1 && t.found == 0 }

// isDataUnder reports whether the row goes on from the one above, so that a wanted name in it is
// there by chance.
func (t *tableStart) isDataUnder(above *tableStart) bool {
	return above.to == t.from && above.least >= t.least && above.syntax == t.syntax && slices.ContainsFunc(t.names, isDatum)
}

// readTableStart takes the row at the given place for the first, by the delimiter that suits it best.
func (p *Plan) readTableStart(text []byte, from int, format Format, delimiters []byte) tableStart {
	var rows []tableStart
	for i, delimiter := range delimiters {
		var r record
		row := tableStart{layout: layout{syntax: delimited{delimiter, p.Comment}}, from: from}
		length, err := row.syntax.split(text[from:], &r)
		if err == nil {
			row.to = from + length
			row.least = r.filled()
			row.most = len(r.fields)
		}
		if !p.NoHeader {
			row.name(r.fields, p)
		}
		// A TSV file leaves tabs only for a header that shows it must.
		if format == TSV && i > 0 && row.found == 0 {
			continue
		}
		rows = append(rows, row)
	}
	return slices.MaxFunc(rows, func(a, b tableStart) int {
		return cmp.Or(cmp.Compare(a.found, b.found), cmp.Compare(a.most, b.most))
	})
}

func (t *tableStart) name(fields [][]byte, p *Plan) {
	t.names = []string{}
	for _, field := range fields[:t.most] {
		t.names = append(t.names, string(trim(field)))
	}
	for _, w := range p.wants(&t.layout) {
		if w.column == "" {
			continue
		}
		t.wanted++
		if len(t.matches(w.column)) > 0 {
			t.found++
		}
	}
}

// delimiters returns those that a table may have, the likeliest first. The given one may be 0.
func (p *Plan) delimiters(text []byte, format Format, given byte) ([]byte, error) {
	switch {
	case given != 0:
		return []byte{given}, nil
	case format == TSV:
		return []byte{'\t', ',', ';'}, nil
	case p.NoHeader:
		return p.delimiterOfRow(text)
	case p.Decimal != 0:
		// In a table of one column, the commas are then those of the numbers.
		return []byte{'\t', ';', ','}, nil
	default:
		return []byte{',', ';', '\t'}, nil
	}
}

// delimiterOfRow returns the one delimiter that the first row has outside quotes.
func (p *Plan) delimiterOfRow(text []byte) ([]byte, error) {
	const start = 64 << 10
	text = bytes.TrimLeft(text, " \r\n")
	row, _ := firstLine(quotedText.ReplaceAll(text[:min(len(text), start)], []byte(`""`)))
	found := slices.DeleteFunc([]byte(";\t,"), func(delimiter byte) bool { return bytes.IndexByte(row, delimiter) < 0 })
	if p.Decimal == DecimalComma && DecimalComma.reads(trim(row)) {
		return []byte{';'}, nil
	}
	if p.Decimal == DecimalComma && len(found) > 1 {
		found = bytes.TrimSuffix(found, []byte{','})
	}
	switch len(found) {
	case 0:
		return []byte{','}, nil
	case 1:
		return found, nil
	default:
		return nil, optionErrorf("its first row has both %q and %q, and no header tells which separates the fields; give {delimiter}", found[0], found[1])
	}
}
