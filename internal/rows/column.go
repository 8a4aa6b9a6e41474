package rows

// envelopeTimeField stands for the time of a record's envelope.
const envelopeTimeField = -1

// column is a wanted column, its place in a record, and what the file shows of how it is written.
type column struct {
	want
	field     int
	unit      fieldUnit
	currency  string
	dateOrder dateOrder
	// order is set if a time can depend on the rows around it.
	order *timeOrder

	// These are set by prepare.
	rewrites []*Rewrite
	clock    *column
	joined   []byte
}

// prepare returns a column that one goroutine can read.
func (l *layout) prepare(c column) column {
	for _, other := range l.columns {
		switch {
		case other.part != c.part:
		case other.role == rewriteRole && other.field == c.field:
			c.rewrites = append(c.rewrites, other.rewrite)
		case other.role == clockRole && c.role == timeRole:
			c.clock = new(l.prepare(other))
		}
	}
	return c
}

// read returns the column's field, trimmed and rewritten. It holds until the next call.
func (c *column) read(r *record) (field []byte, err error) {
	switch {
	case c.field == envelopeTimeField:
		return r.envelopeTime, nil
	case c.field < len(r.fields):
		field = trim(r.fields[c.field])
	}
	for _, rewrite := range c.rewrites {
		if field, err = rewrite.apply(field); err != nil {
			return field, err
		}
	}
	if c.clock == nil {
		return field, nil
	}
	clock, err := c.clock.read(r)
	c.joined = append(append(append(c.joined[:0], field...), ' '), clock...)
	return c.joined, err
}
