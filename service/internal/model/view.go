package model

import (
	"cmp"
	"slices"
)

// Cell is a sketch that will not change, and its place.
type Cell struct {
	CellKey
	Sketch Sketch
}

// Compare orders cells by labels, then by bucket.
func (k CellKey) Compare(other CellKey) int {
	return cmp.Or(cmp.Compare(k.Labels, other.Labels), cmp.Compare(k.Bucket, other.Bucket))
}

// Part is some cells of one contribution.
type Part struct {
	History
	Places Places
	// Span covers all the contribution's cells, not only these.
	Span  Span
	Cells []Cell
}

// View is some cells of a summary as they were at one moment. Later writes do not reach it.
type View struct {
	Spec *Spec
	// Parts has one entry for each origin that has been written to, ordered by origin.
	Parts []Part
}

// Filter picks cells.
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

// View returns the cells that pass a filter, at the cost of a pointer each. Those of a label set are
// in no order until Sort is called, which needs no lock on the summary.
func (s *Summary) View(filter Filter) *View {
	view := &View{Spec: s.Spec}
	for _, c := range s.all {
		if c.Version > 0 {
			view.Parts = append(view.Parts, c.Part(filter))
		}
	}
	return view
}

// Part returns the contribution's cells that pass a filter, ordered by their labels only.
func (c *Contribution) Part(filter Filter) Part {
	part := Part{History: c.History, Places: c.ledger.view(), Span: c.span}
	span := filter.Span.Intersect(c.span)
	if span.Empty() {
		return part
	}
	if len(filter.Where) == 0 && span == c.span {
		part.Cells = make([]Cell, 0, c.size.Cells)
	}
	for _, s := range c.passing(filter, span) {
		for found := range s.series.within(span) {
			found.shared = true
			part.Cells = append(part.Cells, Cell{CellKey{s.labels, found.bucket}, found.sketch})
		}
	}
	return part
}

// labeledSeries spares a sort from following a pointer for each comparison.
type labeledSeries struct {
	labels LabelSet
	series *series
}

// passing returns, by labels, the series that pass a filter and have cells in a span. Ordering these
// costs far less than ordering their cells.
func (c *Contribution) passing(filter Filter, span Span) (passed []labeledSeries) {
	for labels, s := range c.series {
		if filter.passes(labels) && (span == c.span || s.reaches(span)) {
			passed = append(passed, labeledSeries{labels, s})
		}
	}
	slices.SortFunc(passed, func(a, b labeledSeries) int { return cmp.Compare(a.labels, b.labels) })
	return passed
}

// Sort puts the cells in the order in which they combine.
func (v *View) Sort() {
	for _, part := range v.Parts {
		for cells := part.Cells; len(cells) > 0; {
			end := 1
			for end < len(cells) && cells[end].Labels == cells[0].Labels {
				end++
			}
			slices.SortFunc(cells[:end], func(a, b Cell) int { return cmp.Compare(a.Bucket, b.Bucket) })
			cells = cells[end:]
		}
	}
}

// Span covers all cells of the summary, selected or not.
func (v *View) Span() (span Span) {
	for _, part := range v.Parts {
		span = span.Union(part.Span)
	}
	return span
}

// CheckWeight refuses a view of several nodes whose cells weigh too much to be merged.
func (v *View) CheckWeight() error {
	var size Size
	for _, part := range v.Parts {
		size = size.Plus(part.Size())
	}
	return v.Spec.Kind.CheckWeight(size.Weight)
}

// Size returns how much the part's cells hold.
func (p Part) Size() (size Size) {
	for _, cell := range p.Cells {
		size = size.Plus(Size{Cells: 1, Weight: cell.Sketch.Count(), Bytes: cellOverhead + cell.Sketch.MemoryBytes()})
	}
	return size
}

// Ledger returns the part's history and places.
func (p Part) Ledger() Ledger { return Ledger{p.History, p.Places} }

// JoinParts returns the view of parts of different origins.
func JoinParts(spec *Spec, parts []Part) *View {
	slices.SortFunc(parts, func(a, b Part) int { return a.Origin.Compare(b.Origin) })
	return &View{Spec: spec, Parts: parts}
}
