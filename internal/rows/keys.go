package rows

import (
	"bytes"
	"slices"
)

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
