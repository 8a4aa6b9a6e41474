package outlier

import "math"

// slider holds the totals of the cells in a span that only moves forward.
type slider struct {
	cells []Cell
	// cells[tail:head] are inside.
	tail, head   int
	rows, values uint64
	sum          exactSum
}

func (s *slider) moveTo(from, to int64) {
	for ; s.head < len(s.cells) && s.cells[s.head].At < to; s.head++ {
		cell := &s.cells[s.head]
		s.rows, s.values = s.rows+cell.Rows, s.values+cell.Values
		s.sum.add(cell.Sum)
	}
	for ; s.tail < s.head && s.cells[s.tail].At < from; s.tail++ {
		cell := &s.cells[s.tail]
		s.rows, s.values = s.rows-cell.Rows, s.values-cell.Values
		s.sum.add(-cell.Sum)
	}
}

// slideTo moves to a span, and returns how much further it can go before a cell enters or leaves.
func (s *slider) slideTo(from, to int64) (slack int64) {
	s.moveTo(from, to)
	slack = math.MaxInt64
	if s.head < len(s.cells) {
		slack = s.cells[s.head].At - to
	}
	if s.tail < s.head {
		slack = min(slack, s.cells[s.tail].At-from)
	}
	return slack
}

// measure returns false for the mean of no values.
func (s *slider) measure(m Measure) (float64, bool) {
	switch {
	case m == Count:
		return float64(s.rows), true
	case m == Sum:
		return s.sum.value(), true
	case s.values == 0:
		return 0, false
	default:
		return s.sum.value() / float64(s.values), true
	}
}
