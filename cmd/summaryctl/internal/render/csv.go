package render

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/summaryd/summaryd/internal/printable"
)

var (
	// Some spreadsheets pass over leading space, and some take the full-width signs too.
	formulaStart = regexp.MustCompile(`^(?:[\t\r\n]|[\s\pZ\pC]*[-+=@－＋＝＠])`)
	// harmless is a negative number, or the dash that logs have for nothing.
	harmless = regexp.MustCompile(`^-(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)?$`)
	// innerFormula ends where a formula would start in a spreadsheet that splits at semicolons or tabs.
	// Such a one heeds no quote that follows a comma. Past a space only = counts, which spares the
	// "; +http://" of user agents.
	innerFormula = regexp.MustCompile(`([;\t\r\n])("*[-+@－＋＠]|[" \pZ\p{Cf}]*[=＝])`)
)

// WriteCSV writes the tables as one, with the columns of them all and numbers in full. Text that a
// spreadsheet would run gets an apostrophe in front. For a terminal, control characters are escaped.
func WriteCSV(w io.Writer, terminal bool, tables ...*Table) error {
	field := func(cell Cell) string {
		text := cell.full
		if terminal {
			text = printable.Escape(text)
		}
		if !cell.numeric {
			text = withoutFormulas(text)
		}
		return quoteField(text)
	}
	header, places := unite(tables)
	if len(header) == 0 {
		return nil
	}
	out := bufio.NewWriter(w)
	write := func(record []string) {
		_, _ = out.WriteString(strings.Join(record, ",") + "\n") // Flush returns the first error.
	}
	write(mapSlice(header, func(name string) string { return field(Text(name)) }))
	record := make([]string, len(header))
	for i, table := range tables {
		clear(record)
		for _, row := range table.rows {
			for column, place := range places[i] {
				record[place] = field(row[column])
			}
			write(record)
		}
	}
	return out.Flush()
}

func withoutFormulas(text string) string {
	text = innerFormula.ReplaceAllString(text, "$1'$2")
	if formulaStart.MatchString(text) && !harmless.MatchString(text) {
		return "'" + text
	}
	return text
}

// quoteField also quotes semicolons and tabs, which encoding/csv cannot be made to do. Some
// spreadsheets split at those as well as at commas.
func quoteField(text string) string {
	if !strings.ContainsAny(text, ",;\t\r\n\"") && strings.TrimLeftFunc(text, unicode.IsSpace) == text {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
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
