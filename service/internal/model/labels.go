package model

import (
	"fmt"
	"slices"
	"strings"
)

// LabelSet is a cell's label values in the spec's order, joined by a byte that UTF-8 never uses.
type LabelSet string

const labelSeparator = "\xff"

// LastLabelSet sorts after every real one, which has fewer separators.
const LastLabelSet LabelSet = "\xff\xff\xff\xff\xff\xff\xff\xff"

// NewLabelSet joins label values.
func NewLabelSet(values []string) LabelSet { return LabelSet(strings.Join(values, labelSeparator)) }

// Values returns the values of a set of n labels.
func (l LabelSet) Values(n int) []string { return strings.SplitN(string(l), labelSeparator, n) }

// Value returns the value of the i-th label.
func (l LabelSet) Value(i int) string {
	rest := string(l)
	for range i {
		_, rest, _ = strings.Cut(rest, labelSeparator)
	}
	value, _, _ := strings.Cut(rest, labelSeparator)
	return value
}

// Leading returns the start of the set that holds its first n labels. Sets sort as their starts do.
func (l LabelSet) Leading(n int) LabelSet {
	rest := string(l)
	for range n {
		_, rest, _ = strings.Cut(rest, labelSeparator)
	}
	return l[:len(l)-len(rest)]
}

// LabelIndex returns a label's place in the spec.
func (s *Spec) LabelIndex(name string) (int, error) {
	if place := slices.Index(s.Labels, name); place >= 0 {
		return place, nil
	}
	if len(s.Labels) == 0 {
		return 0, fmt.Errorf("unknown label %.220q; the summary has no labels", name)
	}
	return 0, fmt.Errorf("unknown label %.220q; the summary has %s", name, strings.Join(s.Labels, ", "))
}
