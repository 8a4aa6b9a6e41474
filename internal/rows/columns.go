package rows

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"
)

// Columns is a table that is aligned with spaces, as ps and df print one.
const Columns Format = "columns"

func init() { formats[Columns] = (*Reader).readColumnsLayout }

var (
	errNotAligned = errors.New("the row's words neither line up under the columns nor number as many")

	ruleLine = regexp.MustCompile(`^[-=+ ]*(--|==)[-=+ ]*$`)
)

// readColumnsLayout takes for the header the first line that names the wanted columns, or else the first of all.
func (r *Reader) readColumnsLayout(text []byte) error {
	const mostLines = 1000
	var lines [][]byte
	var starts []int
	at := 0
	for line := range bytes.Lines(text) {
		if len(lines) < mostLines && hasRow(line) && !isRule(line) {
			lines = append(lines, bytes.TrimSuffix(line, []byte{'\n'}))
			starts = append(starts, at)
		}
		at += len(line)
	}
	if len(lines) == 0 {
		return nil
	}
	first, err := r.plan.readAlignedStart(lines, starts[0])
	if err != nil {
		return err
	}
	if first.found < first.wanted && !r.plan.NoGuessing {
		for i := 1; i < min(len(lines), 1+maxTitleLines); i++ {
			// A row of data may have a wanted name by chance.
			start, err := r.plan.readAlignedStart(lines[i:], starts[i])
			if err == nil && start.found == start.wanted && !slices.ContainsFunc(start.names, isDatum) {
				return r.useTable(text, &start)
			}
		}
	}
	return r.useTable(text, &first)
}

// readAlignedStart takes the first of some lines, which is at the given place in the text, for a table's first row.
func (p *Plan) readAlignedStart(lines [][]byte, from int) (tableStart, error) {
	const mostColumns = 1000
	if len(appendWords(nil, lines[0])) > mostColumns {
		return tableStart{}, fmt.Errorf("its first row has over %d words, the limit for aligned columns", mostColumns)
	}
	start := tableStart{layout: layout{syntax: findAlignment(lines)}, from: from, to: from + len(lines[0])}
	var header record
	if _, err := start.syntax.split(lines[0], &header); err != nil {
		return tableStart{}, err
	}
	start.least = len(header.fields)
	start.most = len(header.fields)
	if !p.NoHeader {
		start.name(header.fields, p)
	}
	return start, nil
}

func isRule(line []byte) bool {
	line = trim(line)
	return len(line) > 0 && (line[0] == '-' || line[0] == '=' || line[0] == '+') && ruleLine.Match(line)
}

// extent is the characters from one place in a line up to another.
type extent struct{ from, to int }

// word is a run of text between spaces, as characters and as bytes.
type word struct{ characters, bytes extent }

func appendWords(words []word, line []byte) []word {
	for at, column := 0, 0; at < len(line); {
		length := bytes.IndexAny(line[at:], " \t")
		switch {
		case length == 0:
			at, column = at+1, column+1
			continue
		case length < 0:
			length = len(line) - at
		}
		width := utf8.RuneCount(line[at : at+length])
		words = append(words, word{extent{column, column + width}, extent{at, at + length}})
		at, column = at+length, column+width
	}
	return words
}

// aligned splits a row by where its words stand, which allows empty cells and cells of several
// words, or else gives each word a column.
type aligned struct {
	lineSyntax
	width int
	// columns is nil if the first lines do not line up.
	columns []extent
	// wordsFirst is set if each of the first lines has a word for each column.
	wordsFirst bool
	// restFrom, if not 0, is where a last column of free text starts, as the commands of ps do. It may
	// be pushed to the right by a wide cell before it.
	restFrom int
}

// findAlignment takes the first line for the header.
func findAlignment(lines [][]byte) *aligned {
	rows := make([][]word, len(lines))
	for i, line := range lines {
		rows[i] = appendWords(nil, withoutMarks(line))
	}
	a := &aligned{width: len(rows[0]), restFrom: findRest(rows)}
	a.wordsFirst = a.restFrom > 0 || !slices.ContainsFunc(rows, func(row []word) bool { return len(row) != a.width })
	columns := findColumns(rows)
	hasTabs := slices.ContainsFunc(lines, func(line []byte) bool { return bytes.IndexByte(line, '\t') >= 0 })
	if hasTabs || len(columns) != a.width && (a.wordsFirst || len(columns) < 2) {
		a.wordsFirst = true
		return a
	}
	a.width = len(columns)
	a.columns = columns
	// A cell of two words and an empty one can make up the number.
	for i, row := range rows {
		var r record
		if a.splitByPlace(withoutMarks(lines[i]), row, &r) && slices.ContainsFunc(r.fields, func(field []byte) bool { return field == nil }) {
			a.wordsFirst = false
		}
	}
	return a
}

// findRest returns the start of the header's last word, if each row has a word for every column
// before it, and most rows have one that starts just there.
func findRest(rows [][]word) int {
	last := len(rows[0]) - 1
	from, inLine := rows[0][last].characters.from, 0
	for _, row := range rows[1:] {
		if len(row) <= last || row[last].characters.from < from {
			return 0
		}
		if row[last].characters.from == from {
			inLine++
		}
	}
	if 2*inLine < len(rows) {
		return 0
	}
	return from
}

// findColumns returns what lies between the gaps that run through all rows.
func findColumns(rows [][]word) (columns []extent) {
	const inHeader, inData = 1, 2
	var used []byte
	for i, row := range rows {
		for _, w := range row {
			used = append(used, make([]byte, max(0, w.characters.to+1-len(used)))...)
			for at := w.characters.from; at < w.characters.to; at++ {
				used[at] |= inHeader << min(i, 1)
			}
		}
	}
	from, has := 0, byte(0)
	for at, here := range used {
		if here != 0 {
			has |= here
			continue
		}
		// Text with no name is the rest of a cell, and a name with no text, close to another, is the rest of that.
		last := len(columns) - 1
		switch {
		case has == 0:
		case last >= 0 && (has == inData || has == inHeader && len(rows) > 1 && from == columns[last].to+1 && used[from-2]&inHeader != 0):
			columns[last].to = at
		default:
			columns = append(columns, extent{from, at})
		}
		from, has = at+1, 0
	}
	return columns
}

func (a *aligned) split(text []byte, r *record) (int, error) {
	r.reset()
	line, length := firstLine(text)
	if !hasRow(line) || isRule(line) {
		return length, errNoRow
	}
	line = withoutMarks(line)
	r.words = appendWords(r.words[:0], line)
	last := a.width - 1
	fits := len(r.words) == a.width || len(r.words) > a.width && a.restFrom > 0 && r.words[last].characters.from >= a.restFrom
	if (!fits || !a.wordsFirst) && a.splitByPlace(line, r.words, r) {
		return length, nil
	}
	if !fits {
		return length, errNotAligned
	}
	r.reset()
	for _, w := range r.words[:last] {
		r.fields = append(r.fields, line[w.bytes.from:w.bytes.to])
	}
	r.fields = append(r.fields, line[r.words[last].bytes.from:r.words[len(r.words)-1].bytes.to])
	return length, nil
}

// splitByPlace reports false if a word reaches into two columns.
func (a *aligned) splitByPlace(line []byte, words []word, r *record) bool {
	if a.columns == nil {
		return false
	}
	r.fields = append(r.fields[:0], make([][]byte, a.width)...)
	column, start := 0, 0
	for _, w := range words {
		for column+1 < a.width && w.characters.to > a.columns[column+1].from {
			if w.characters.from < a.columns[column].to {
				return false
			}
			column++
		}
		if r.fields[column] == nil {
			start = w.bytes.from
		}
		r.fields[column] = line[start:w.bytes.to]
	}
	return true
}
