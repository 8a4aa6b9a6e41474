package rows

import (
	"bytes"
	"cmp"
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
		formats[format] = func(r *Reader, start []byte) error { return r.readError(r.readTableLayout(start, format)) }
	}
}

var quotedText = regexp.MustCompile(`"[^"]*"`)

func (r *Reader) readTableLayout(text []byte, format Format) error {
	if !hasRow(text) {
		return nil
	}
	delimiters, err := r.plan.delimiters(text, format)
	if err != nil {
		return err
	}
	start := r.plan.findTable(text, format, delimiters)
	if start.least == 0 {
		return optionErrorf("its first lines hold no row with a field in it; check the quotes and {format}")
	}
	l := &start.layout
	l.offer = l.listNames("the header has %s")
	if r.plan.NoHeader {
		l.least = l.most
		l.offer = optionErrorf("with {no-header}, the columns are 1 to %d", l.most)
	} else if err := r.passHeader(text, &start); err != nil {
		return err
	}
	if err := l.bind(r.plan.wants(defaults{})); err != nil {
		return err
	}
	r.layout, r.blocks.syntax = l, l.syntax
	if err := r.plan.checkUnusedTimes(l, l.sampleTable(r.blocks.wholeRecords())); err != nil {
		return err
	}
	l.repeatsHeader = !r.plan.NoHeader && l.least > 1
	if r.plan.NoGuessing {
		return nil
	}
	if l.hasTotals = !r.plan.KeepTotals && l.least > 1; l.hasTotals {
		r.blocks.settled = l.beforeTotals
	}
	// Locales that separate fields with semicolons often write 1.234 for 1234.
	if r.decimal == 0 && l.syntax == (delimited{';'}) && l.least > 1 && !r.showsDecimalPoint(r.blocks.wholeRecords()) {
		r.decimal = doubtedPoint
	}
	return nil
}

func (r *Reader) passHeader(text []byte, header *tableStart) error {
	isName := func(name string) bool { return !DecimalPoint.reads([]byte(name)) && !DecimalComma.reads([]byte(name)) }
	if header.found == 0 && !slices.ContainsFunc(header.names[:header.least], isName) {
		return optionErrorf("its first row has numbers such as %.60q, not names; if it has no header, give {no-header}", header.names[0])
	}
	if above := text[:header.from]; hasRow(above) {
		r.titleLines = countLines(above)
	}
	r.blocks.discard(header.to)
	return nil
}

// sampleTable returns the first fields of each column of a table.
func (l *layout) sampleTable(text []byte) []sample {
	samples := make([]sample, l.most)
	var r record
	for row := 0; row < sampleSize && len(text) > 0; row++ {
		length, err := l.syntax.split(text, &r)
		if err == nil {
			for i, field := range r.fields[:min(len(r.fields), l.most)] {
				samples[i].add(string(trim(field)))
			}
		}
		text = text[length:]
	}
	return samples
}

// showsDecimalPoint reports whether a number in text, such as 2.5, can be read only with one.
func (r *Reader) showsDecimalPoint(text []byte) bool {
	for row := new(record); len(text) > 0; {
		length, err := r.layout.syntax.split(text, row)
		for _, c := range r.layout.columns {
			if err == nil && c.field < len(row.fields) && r.plan.isNumber(c.role) {
				if field := trim(row.fields[c.field]); DecimalPoint.reads(field) && !DecimalComma.reads(field) {
					return true
				}
			}
		}
		text = text[length:]
	}
	return false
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
func (p *Plan) findTable(text []byte, format Format, delimiters []byte) (best tableStart) {
	const maxTitleLines = 30
	wants := p.wants(defaults{})
	for from, line := 0, 0; from < len(text) && line <= maxTitleLines; line++ {
		row := p.readTableStart(text, from, format, delimiters, wants)
		if best.least == 0 || row.found > best.found || row.found == best.found && best.isPaddedTitle() && row.least > 1 {
			best = row
		}
		if best.least > 0 && (p.NoHeader || p.NoGuessing || best.found == len(wants) && !best.isPaddedTitle()) {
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
func (p *Plan) readTableStart(text []byte, from int, format Format, delimiters []byte, wants []want) tableStart {
	var rows []tableStart
	for i, delimiter := range delimiters {
		var r record
		row := tableStart{layout: layout{syntax: delimited{delimiter}}, from: from}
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

// delimiters returns those that a table may have, the likeliest first.
func (p *Plan) delimiters(text []byte, format Format) ([]byte, error) {
	switch {
	case p.Delimiter != 0:
		return []byte{p.Delimiter}, nil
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
		return nil, optionErrorf("its first row has both %q and %q, and no header tells which parts the fields; give {delimiter}", found[0], found[1])
	}
}
