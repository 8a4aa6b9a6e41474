package render

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"

	"github.com/summaryd/summaryd/internal/printable"
)

var (
	// Some spreadsheets pass over leading space, and some take the full-width signs too.
	formulaStart = regexp.MustCompile(`^(?:[\t\r\n]|[\s\pZ\pC]*[-+=@－＋＝＠])`)
	// harmless is a negative number, or the dash that logs have for nothing.
	harmless = regexp.MustCompile(`^-(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?$`)
)

// WriteCSV writes the tables as one, with the columns of them all and numbers in full. Text that a
// spreadsheet would run gets an apostrophe in front. For a terminal, control characters are escaped.
func WriteCSV(w io.Writer, terminal bool, tables ...*Table) error {
	field := func(cell Cell) string {
		text := cell.full
		if terminal {
			text = printable.Escape(text)
		}
		if !cell.numeric && formulaStart.MatchString(text) && !harmless.MatchString(text) {
			return "'" + text
		}
		return text
	}
	header, places := unite(tables)
	if len(header) == 0 {
		return nil
	}
	out := csv.NewWriter(w)
	// The writer keeps its first error.
	_ = out.Write(mapSlice(header, func(name string) string { return field(Text(name)) }))
	record := make([]string, len(header))
	for i, table := range tables {
		clear(record)
		for _, row := range table.rows {
			for column, place := range places[i] {
				record[place] = field(row[column])
			}
			_ = out.Write(record)
		}
	}
	out.Flush()
	return out.Error()
}

// unite returns the names of all columns in use and, for each table, where its columns go among them.
func unite(tables []*Table) (header []string, places []map[int]int) {
	for _, table := range tables {
		earlier, place := header, map[int]int{}
		for column, name := range table.header {
			if len(table.rows) > 0 && !table.uses(column) {
				continue
			}
			if place[column] = slices.Index(earlier, name); place[column] < 0 {
				place[column], header = len(header), append(header, name)
			}
		}
		places = append(places, place)
	}
	return header, places
}
