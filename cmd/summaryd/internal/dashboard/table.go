package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// column says how to show one value of each row.
type column[R any] struct {
	// key names the column in a URL.
	name, key string
	cell      func(R) cell
	// link may be nil, or return "". It is called only for the rows that are shown.
	link func(R) string
	// metric, if set, is what the service can sort the rows by to put this column in order.
	metric string
	// main marks the numbers that were asked for. Their column is shown even if no row has one.
	main bool
}

func col[R any](name string, of func(R) cell) column[R] {
	return column[R]{name: name, key: strings.ToLower(name), cell: of}
}

func (c column[R]) keyed(key string) column[R] {
	c.key = key
	return c
}

func (c column[R]) linked(link func(R) string) column[R] {
	c.link = link
	return c
}

func timeColumn[R any](name string, zone *time.Location, of func(R) *timestamppb.Timestamp) column[R] {
	return col(name+" ("+zone.String()+")", func(row R) cell { return moment(of(row), zone) }).keyed(strings.ToLower(name))
}

// layout is what a table is, apart from its rows and columns.
type layout struct {
	// ID names the table in the parameters order.ID and page.ID.
	ID, Title string
	// order is a column's key, after a minus for falling order. It holds unless the URL has another.
	order string
	// sortedBy is the metric by which the service has sorted the rows, in the same form.
	sortedBy string
	// total counts the rows, if only those up to the end of the page are at hand.
	total int
}

// table is one page of rows.
type table struct {
	layout
	Header []heading
	Rows   [][]cell
	// Position and Pages are empty if all rows are shown.
	Position string
	Pages    []shortcut
	// indexes says which of the given rows are shown.
	indexes []int
}

// heading is a column's name, and the link that sorts by it.
type heading struct {
	cell
	// Sorted is a value of aria-sort, or empty.
	Sorted string
}

// tabulate sorts and pages rows as the URL says, and drops the columns that have no value. It returns nil
// for no rows.
func tabulate[R any](v *visit, l layout, rows []R, columns ...column[R]) *table {
	if len(rows) == 0 {
		return nil
	}
	columns = slices.DeleteFunc(columns, func(c column[R]) bool {
		return !c.main && !slices.ContainsFunc(rows, func(row R) bool { return c.cell(row).Text != "" })
	})
	t := &table{layout: l}
	t.order = cmp.Or(v.address.get("order."+l.ID), l.order)
	t.indexes = t.paginate(v, sortedIndexes(rows, columns, t.order))
	for _, i := range t.indexes {
		cells := make([]cell, len(columns))
		for n, c := range columns {
			cells[n] = c.cell(rows[i])
			if c.link != nil {
				cells[n].Link = c.link(rows[i])
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	for n, c := range columns {
		t.Header = append(t.Header, t.heading(v, n, c.name, c.key, c.metric))
		if c.main {
			t.Header[n].Class = "number"
		}
		t.align(n)
	}
	return t
}

// sortedIndexes keeps ties in the order that they have, and puts cells with no value last.
func sortedIndexes[R any](rows []R, columns []column[R], order string) []int {
	indexes := make([]int, len(rows))
	for i := range indexes {
		indexes[i] = i
	}
	key, falling := strings.CutPrefix(order, "-")
	n := slices.IndexFunc(columns, func(c column[R]) bool { return c.key == key })
	if n < 0 {
		return indexes
	}
	type sortKey struct {
		text string
		rank *float64
	}
	keys := make([]sortKey, len(rows))
	for i, row := range rows {
		c := columns[n].cell(row)
		keys[i] = sortKey{c.Text, c.rank}
	}
	slices.SortFunc(indexes, func(i, j int) int {
		a, b := keys[i], keys[j]
		if (a.text == "") != (b.text == "") {
			return strings.Compare(b.text, a.text)
		}
		if falling {
			a, b = b, a
		}
		if a.rank != nil && b.rank != nil {
			return cmp.Or(cmp.Compare(*a.rank, *b.rank), i-j)
		}
		return cmp.Or(strings.Compare(a.text, b.text), i-j)
	})
	return indexes
}

// heading links to the largest first, or to text from A on, unless the table is in that order already.
func (t *table) heading(v *visit, n int, name, key, metric string) heading {
	h := heading{cell: word(name)}
	current, falling := strings.CutPrefix(cmp.Or(t.order, t.sortedBy), "-")
	fall := slices.ContainsFunc(t.Rows, func(row []cell) bool { return row[n].rank != nil })
	if current == key {
		fall = !falling
		h.Sorted = "ascending"
		if falling {
			h.Sorted = "descending"
		}
	}
	sign, ascending := "", "true"
	if fall {
		sign, ascending = "-", ""
	}
	target := v.address.with("order."+t.ID, sign+key)
	if metric != "" {
		target = v.address.with("order."+t.ID, "", "sort", metric, "ascending", ascending)
	}
	h.Link = target.link() + "#" + t.ID
	return h
}

// align lines up the decimal points of a column.
func (t *table) align(n int) {
	var most int
	for _, row := range t.Rows {
		if strings.HasPrefix(row[n].Class, "number") {
			t.Header[n].Class = row[n].Class
		}
		if row[n].decimal {
			most = max(most, decimals(*row[n].rank))
		}
	}
	for _, row := range t.Rows {
		if c := &row[n]; c.decimal {
			c.Text = numberText(*c.rank, most)
		} else if c.Text == "" && t.Header[n].Class != "" {
			*c = cell{Text: "–", Class: t.Header[n].Class + " faint"}
		}
	}
}
