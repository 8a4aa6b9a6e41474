package model

// Filter picks cells. The zero Filter passes none.
type Filter struct {
	Span  Span
	Where []LabelFilter
}

// LabelFilter passes the label sets whose value for one label is among Values.
type LabelFilter struct {
	Label  int
	Values map[string]bool
}

// Everything is the filter that passes all cells.
var Everything = Filter{Span: AllBuckets}

func (f Filter) passes(labels LabelSet) bool {
	for _, where := range f.Where {
		if !where.Values[labels.Value(where.Label)] {
			return false
		}
	}
	return true
}
