package promapi

import (
	"strings"

	"github.com/prometheus/prometheus/promql/parser"
)

const (
	// unitBytes is what the engine counts as one sample. A histogram is several.
	unitBytes = 16
	// A histogram takes histogramUnits, and up to one more for each bucket with its span.
	histogramUnits = 16
	// bucketTextBytes is about the length of a unit of a histogram as text.
	bucketTextBytes = 64
	// maxUnits is Prometheus's own default. It holds where memory has no limit.
	maxUnits = 50_000_000
)

// size bounds an expression's value at one step. Its numbers are floats, which cannot wrap around.
type size struct {
	series float64
	// units is that of all series together, and labelBytes that of the one with the longest labels.
	units, labelBytes float64
}

// cost bounds what the engine holds while it evaluates a query.
type cost struct{ units, bytes float64 }

// reserve takes the memory that the engine may need for an expression, and returns its limit on samples.
// The engine enforces that limit, but would not count labels.
func (p *plan) reserve(expr parser.Expr, at steps) (maxSamples int, err error) {
	var total cost
	total.add(expr, at)
	units := min(total.units, maxUnits)
	if total.bytes > unitBytes*maxUnits {
		return 0, cannotExecute("the query would make series or labels of over %d MB", unitBytes*maxUnits/1_000_000)
	}
	return int(units), p.reader.Reserve(int(unitBytes*units + total.bytes))
}

// add counts the value of an expression at each step, and those of all its parts.
func (c *cost) add(expr parser.Expr, at steps) (s size) {
	switch e := expr.(type) {
	case *parser.ParenExpr:
		return c.add(e.Expr, at)
	case *parser.VectorSelector:
		s, _ = selected(e)
	case *parser.MatrixSelector:
		var units float64
		s, units = selected(e.VectorSelector.(*parser.VectorSelector))
		c.units += units
	case *parser.SubqueryExpr:
		inside := at.inside(e)
		s = c.add(e.Expr, inside)
		c.units += s.units * float64(inside.count) // Its function takes a copy.
	case *parser.BinaryExpr:
		s = binarySize(e, c.add(e.LHS, at), c.add(e.RHS, at))
	default:
		s = size{series: 1, units: 1}
		for child := range parser.ChildrenIter(expr) {
			part := c.add(child.(parser.Expr), at)
			s = size{max(s.series, part.series), max(s.units, part.units), max(s.labelBytes, part.labelBytes)}
		}
		s = changed(expr, s, at)
	}
	c.units += s.units * float64(at.count+2) // The step that is being evaluated has copies.
	c.bytes += s.series * (seriesBytes + s.labelBytes)
	return s
}

// selected returns the size of a selector, and the units of all its samples.
func selected(selector *parser.VectorSelector) (s size, total float64) {
	for _, stored := range selector.Series {
		one := stored.(*series)
		units := 1.0
		for i := 0; one.isHistogram && i < len(one.samples); i++ {
			units = max(units, histogramUnits)
			if h := one.samples[i].histogram; h != nil {
				units = max(units, float64(histogramUnits+len(h.Keys)))
			}
		}
		s = size{s.series + 1, s.units + units, max(s.labelBytes, float64(one.labels.ByteSize()))}
		total += units * float64(len(one.samples))
	}
	return s, total
}

func binarySize(e *parser.BinaryExpr, left, right size) size {
	s := size{max(left.series, right.series), max(left.units, right.units), max(left.labelBytes, right.labelBytes)}
	switch {
	case e.Op == parser.LOR:
		s.series, s.units = left.series+right.series, left.units+right.units
	case e.VectorMatching != nil && len(e.VectorMatching.Include) > 0:
		s.labelBytes = left.labelBytes + right.labelBytes
	}
	return s
}

// changed returns the size of an expression whose inputs have one.
func changed(expr parser.Expr, s size, at steps) size {
	switch e := expr.(type) {
	case *parser.StringLiteral:
		s.labelBytes = float64(len(e.Val))
	case *parser.AggregateExpr:
		if e.Op == parser.COUNT_VALUES {
			s.labelBytes += bucketTextBytes * s.units / s.series
			s.series *= float64(at.count)
		}
	case *parser.Call:
		switch name := e.Func.Name; {
		case name == "label_join":
			s.labelBytes *= float64(2*len(e.Args) - 4)
		case name == "label_replace":
			s.labelBytes *= float64(3 + strings.Count(textOf(e.Args[2]), "$"))
		case strings.HasPrefix(name, "histogram_"):
			s.units = s.series
		}
	}
	return s
}
