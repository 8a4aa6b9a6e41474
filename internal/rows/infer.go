package rows

import (
	"bytes"
	"maps"
	"slices"
)

// inferFromFirstRows finds how the input writes its numbers and dates, and how wide its rows are.
func (r *Reader) inferFromFirstRows() error {
	l := r.layout
	fields := make([][][]byte, len(l.columns))
	samples, widths := make([]sample, l.most), map[int]int{}
	hasCommaNumbers := false
	columns := make([]column, len(l.columns))
	for i, c := range l.columns {
		columns[i] = l.prepare(c)
	}
	for row, err := range r.blocks.pendingRecords() {
		if err != nil || row.filled() == 0 {
			continue
		}
		for i := range columns {
			if c := &columns[i]; c.role == timeRole || r.plan.each()[c.part].isNumber(c.role) {
				field, _ := c.read(row)
				fields[i] = append(fields[i], bytes.Clone(field))
			}
		}
		if l.isTable {
			widths[len(row.fields)]++
			for i, field := range row.fields[:min(len(row.fields), l.most)] {
				samples[i].add(trim(field))
				hasCommaNumbers = hasCommaNumbers || needsComma(trim(field))
			}
		}
	}
	var numbers [][]byte
	for i := range l.columns {
		switch c := &l.columns[i]; {
		case r.plan.each()[c.part].isNumber(c.role):
			c.currency = findCurrency(fields[i])
			for _, field := range fields[i] {
				numbers = append(numbers, cutCurrency(field, c.currency))
			}
		case c.role == timeRole:
			c.dateOrder = findDateOrder(fields[i])
		}
	}
	if !l.isTable {
		return nil
	}
	if len(widths) > 0 {
		l.usualWidth = usualWidth(widths, l.most)
	}
	if err := r.checkSubheader(); err != nil {
		return err
	}
	if r.decimal == 0 {
		// Locales that separate fields with semicolons often write 1.234 for 1234.
		r.decimal = findDecimal(numbers, hasCommaNumbers || l.delimiter() == ';' && l.least > 1)
	}
	return r.plan.checkUnusedTimes(l, samples)
}

// usualWidth returns the header's width, unless most rows have empty fields past it.
func usualWidth(widths map[int]int, header int) int {
	usual, rows := header, 0
	for width, n := range widths {
		if width <= header {
			rows += n
		}
	}
	for _, width := range slices.Sorted(maps.Keys(widths)) {
		if widths[width] > rows {
			usual, rows = width, widths[width]
		}
	}
	return usual
}

func needsComma(field []byte) bool {
	return bytes.IndexByte(field, ',') >= 0 && DecimalComma.reads(field) && !DecimalPoint.reads(field)
}

// findDecimal returns the mark that some numbers need and none rules out. With none, commaLikely says
// that 1.234 is in doubt.
func findDecimal(numbers [][]byte, commaLikely bool) Decimal {
	var point, comma bool
	for _, number := range numbers {
		withPoint := DecimalPoint.reads(number)
		withComma := DecimalComma.reads(number)
		point = point || withPoint && !withComma
		comma = comma || withComma && !withPoint
	}
	switch {
	case point && comma:
		return 0
	case point:
		return DecimalPoint
	case comma:
		return DecimalComma
	case commaLikely:
		return doubtedPoint
	default:
		return 0
	}
}
