package rows

import (
	"bytes"
	"slices"
)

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
			field, l.names = len(l.names), append(l.names, name)
		}
		l.columns = append(l.columns, column{want: w, field: field})
	}
	l.least, l.most = len(l.names)+1, len(l.names)+1
	return l, nil
}

// startPicked gives the record so many empty fields, and then its line.
func (r *record) startPicked(fields int, line []byte) {
	r.fields = append(append(r.fields[:0], make([][]byte, fields)...), line)
}

// withoutMarks returns a line with no byte-order mark before it and no CR after it.
func withoutMarks(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(line, byteOrderMark), []byte{'\r'})
}

// keyList gathers the keys of the first lines, in the order that they first appear.
type keyList struct {
	keys    []string
	samples []sample
	// index gives a key's place in both.
	index map[string]int
}

func (l *keyList) add(key string, field []byte) {
	at, seen := l.index[key]
	if !seen {
		at = len(l.keys)
		l.index[key] = at
		l.keys = append(l.keys, key)
		l.samples = append(l.samples, nil)
	}
	l.samples[at].add(field)
}

// pickKeys finds the wanted keys in the first lines, so that a mistyped one does not pass for a
// missing value in every row. addKeys lists those of one line.
func (r *Reader) pickKeys(text []byte, addKeys func(list *keyList, line []byte) error) (*layout, error) {
	list := &keyList{index: map[string]int{}}
	var firstBad error
	if !r.plan.NoGuessing {
		number := 0
		for line := range bytes.Lines(text) {
			number++
			if !hasRow(line) {
				continue
			}
			if err := addKeys(list, trim(line)); err != nil && firstBad == nil {
				firstBad = &placedError{number, err}
			}
		}
	}
	known := namedLayout(list.keys, "the first lines have %s ({skip-bad} lets a key be missing from them)")
	// An array of numbers is a list of values, as lines are.
	known.rowIsValue = r.format == JSON && slices.Equal(list.keys, []string{""}) && slices.ContainsFunc(list.samples[0], isNumeral)
	l, err := r.pick(known, true)
	// A wanted key may be in a line that could not be read.
	if (err != nil || len(list.keys) == 0) && firstBad != nil && !r.plan.SkipBad {
		return nil, firstBad
	}
	if err != nil {
		return nil, err
	}
	l.hasEscapes = true
	return l, r.plan.checkUnusedTimes(known, list.samples)
}
