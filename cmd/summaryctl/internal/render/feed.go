package render

import (
	"maps"
	"slices"
)

// FedRow is a row as a feed would give it to a summary. What the summary does not take is nil.
type FedRow struct {
	Summary string            `json:"summary"`
	Line    int               `json:"line"`
	Time    *string           `json:"time,omitempty"`
	Value   *float64          `json:"value,omitempty"`
	Item    *string           `json:"item,omitempty"`
	Weight  *uint64           `json:"weight,omitempty,string"`
	Bin     *float64          `json:"bin,omitempty"`
	Labels  map[string]string `json:"labels"`
}

// FedRows lays out rows, with a column for each label that any of them has.
func FedRows(rows []FedRow) *Table {
	known := map[string]string{}
	for _, row := range rows {
		maps.Copy(known, row.Labels)
	}
	names := slices.Sorted(maps.Keys(known))
	table := NewTable(append([]string{"SUMMARY", "LINE", "TIME", "VALUE", "ITEM", "WEIGHT", "BIN"}, names...)...)
	for _, row := range rows {
		cells := []Cell{
			Text(row.Summary), Count(uint64(row.Line)), Optional(row.Time, Text),
			Optional(row.Value, Number), Optional(row.Item, Text), Optional(row.Weight, Count), Optional(row.Bin, Number),
		}
		for _, name := range names {
			var cell Cell
			if value, has := row.Labels[name]; has {
				cell = Text(value)
			}
			cells = append(cells, cell)
		}
		table.Add(cells...)
	}
	return table
}
