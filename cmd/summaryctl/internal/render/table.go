// Package render turns replies into tables for people, and CSV and JSON for programs.
package render

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/summaryd/summaryd/internal/printable"
)

// maxPadded keeps one very long cell from widening every row. It overhangs its column instead.
const maxPadded = 80

// Table is rows of cells under a header. A column in which no row has a value is not written, nor
// is a table with no rows.
type Table struct {
	header []string
	rows   [][]Cell
}

// NewTable returns an empty table with these column names.
func NewTable(header ...string) *Table { return &Table{header: header} }

// Add appends a row, with one cell for each column, and returns the table.
func (t *Table) Add(cells ...Cell) *Table {
	t.rows = append(t.rows, cells)
	return t
}

// WriteTables writes the tables with aligned columns, and an empty line between tables.
func WriteTables(w io.Writer, tables ...*Table) error {
	out, separator := bufio.NewWriter(w), ""
	for _, table := range tables {
		if len(table.rows) == 0 {
			continue
		}
		for _, line := range table.lines() {
			// The writer keeps its first error for Flush.
			_, _ = out.WriteString(separator + line + "\n")
			separator = ""
		}
		separator = "\n"
	}
	return out.Flush()
}

func (t *Table) uses(column int) bool {
	return slices.ContainsFunc(t.rows, func(row []Cell) bool { return row[column].present })
}

func (t *Table) lines() []string {
	lines := make([]string, 1+len(t.rows))
	for i := range t.header {
		if !t.uses(i) {
			continue
		}
		for line, text := range t.alignedColumn(i) {
			lines[line] += text + "  "
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

// alignedColumn returns a column's header and cells, padded to one width. Numbers go to the right.
func (t *Table) alignedColumn(column int) []string {
	texts, numeric := []string{printable.Escape(t.header[column])}, false
	for _, row := range t.rows {
		texts = append(texts, row[column].shown())
		numeric = numeric || row[column].numeric
	}
	widest := 0
	for _, text := range texts {
		if width := uniseg.StringWidth(text); width <= maxPadded {
			widest = max(widest, width)
		}
	}
	for i, text := range texts {
		padding := strings.Repeat(" ", max(0, widest-uniseg.StringWidth(text)))
		if numeric {
			texts[i] = padding + text
		} else {
			texts[i] = text + padding
		}
	}
	return texts
}
