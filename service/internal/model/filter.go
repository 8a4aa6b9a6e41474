package model

import (
	"slices"
	"sort"
	"strings"
)

// maxPrefixes bounds the combinations of label values that a filter looks up one by one.
const maxPrefixes = 4096

// Filter picks cells. The zero Filter passes none.
type Filter struct {
	// Span is in buckets.
	Span  Span
	Where []LabelFilter
	// Fits reports whether cells that are so many buckets wide can serve in some buckets. If it is nil,
	// the cells of every level pass.
	Fits func(width int64, buckets Span) bool
	// Pieces, if not nil, are the only parts of Span that are wanted, in order. Each has edges of its own, as
	// Span has. They need Fits.
	Pieces []Span
	// FindsBusy asks each part for its Busy.
	FindsBusy bool
	// Marks are those that the summary has not applied, and whose cells are to be left out.
	Marks Marks
	// AmongCopies says that other nodes are read too. This copy's finer cells may then settle a coarse cell of theirs.
	AmongCopies bool
	// Since, if set, passes only stored cells with a later stamp.
	Since uint64

	noCells bool
	// Every label set that passes starts with one of the sorted prefixes, if there are any. With exact
	// it is one of them.
	prefixes []LabelSet
	exact    bool
}

// LabelFilter passes the label sets whose value for one label is among Values or, if it is set, passes Match.
type LabelFilter struct {
	Label  int
	Values map[string]bool
	Match  func(value string) bool
}

var (
	// Everything is the filter that passes all cells.
	Everything = Filter{Span: AllBuckets}
	// OnlyTotals passes no cell, and gives the totals of all.
	OnlyTotals = Filter{Span: AllBuckets, noCells: true}
)

// Applying returns the filter with some marks.
func (f Filter) Applying(marks Marks) Filter {
	f.Marks = marks
	return f
}

// Passes reports whether the filter passes a label set.
func (f Filter) Passes(labels LabelSet) bool {
	for _, where := range f.Where {
		value := labels.Value(where.Label)
		if !where.Values[value] && (where.Match == nil || !where.Match(value)) {
			return false
		}
	}
	return true
}

// PassesStamp reports whether the filter passes a stored cell of a stamp.
func (f *Filter) PassesStamp(stamp uint64) bool { return f.Since == 0 || stamp > f.Since }

// MayPass is false if the filter passes no label set from first to last, inclusive.
func (f Filter) MayPass(first, last LabelSet) bool {
	if f.prefixes == nil {
		return true
	}
	i := sort.Search(len(f.prefixes), func(i int) bool { return f.prefixes[i] >= first })
	inFirst := !f.exact && i > 0 && strings.HasPrefix(string(first), string(f.prefixes[i-1]))
	return inFirst || (i < len(f.prefixes) && f.prefixes[i] <= last)
}

// seeking returns the same filter, able to skip to the label sets whose first labels it fixes.
func (f Filter) seeking(spec *Spec) Filter {
	prefixes := []LabelSet{""}
	for label := range spec.Labels {
		i := slices.IndexFunc(f.Where, func(where LabelFilter) bool { return where.Label == label && where.Match == nil })
		if i < 0 || len(prefixes)*len(f.Where[i].Values) > maxPrefixes {
			break
		}
		end := LabelSet(labelSeparator)
		f.exact = label == len(spec.Labels)-1
		if f.exact {
			end = ""
		}
		f.prefixes = []LabelSet{}
		for _, prefix := range prefixes {
			for value := range f.Where[i].Values {
				f.prefixes = append(f.prefixes, prefix+LabelSet(value)+end)
			}
		}
		slices.Sort(f.prefixes)
		prefixes = f.prefixes
	}
	return f
}
