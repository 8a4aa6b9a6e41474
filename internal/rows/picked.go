package rows

import "slices"

// In formats whose lines have many fields, or name their own, a record has only the fields that a
// plan wants. The line itself comes after them, so that only an empty line is an empty row.

// namedLayout lists the columns that can be picked. The offer has a verb for their names.
func namedLayout(names []string, offer string) *layout {
	l := &layout{names: append([]string{}, names...), least: len(names)}
	l.offer = l.listNames(offer)
	return l
}

// pick binds the plan to the known columns, and returns the layout of just the wanted ones, with no
// syntax yet. If lines name their own fields, a wanted one may be unknown.
func (r *Reader) pick(known *layout, selfNaming bool) (*layout, error) {
	l := &layout{names: []string{}, wholeLines: true}
	for _, w := range r.plan.wants(known) {
		name := w.column
		if field, err := known.find(w); err == nil {
			name = known.names[field]
			known.columns = append(known.columns, column{want: w, field: field})
		} else if !selfNaming || !r.plan.NoGuessing && (!r.plan.SkipBad || name == "") {
			return nil, err
		}
		field := slices.Index(l.names, name)
		if field < 0 {
			field = len(l.names)
			l.names = append(l.names, name)
		}
		l.columns = append(l.columns, column{want: w, field: field})
	}
	l.least = len(l.names) + 1
	l.most = len(l.names) + 1
	return l, nil
}

// startPicked gives the record so many empty fields, and then its line.
func (r *record) startPicked(fields int, line []byte) {
	r.fields = append(append(r.fields[:0], make([][]byte, fields)...), line)
}
