package model

import (
	"errors"
	"iter"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/stats"
)

// An exact cell is stored as a head and pages of values, so that no record grows with the cell and
// a checkpoint can add to what is there.
const pageValues = 8192

// Pages yields pages, each with the number of its cell's values that come before it. A page is
// valid only until the next.
type Pages = iter.Seq2[uint64, *storev1.Page]

// Pages yields all the cell's values in ascending order, if its kind keeps them.
func (c Cell) Pages() Pages {
	return func(yield func(uint64, *storev1.Page) bool) {
		sketch, keepsValues := c.Sketch.(*exact.Sketch)
		if !keepsValues {
			return
		}
		var before uint64
		values := make([]float64, 0, min(sketch.Count(), pageValues))
		for value := range sketch.Values() {
			values = append(values, value)
			if end := before + uint64(len(values)); len(values) == pageValues || end == sketch.Count() {
				if !yield(before, &storev1.Page{Values: values}) {
					return
				}
				before, values = end, values[:0]
			}
		}
	}
}

func pagesOf(values []float64, before uint64) Pages {
	return func(yield func(uint64, *storev1.Page) bool) {
		for page := range slices.Chunk(values, pageValues) {
			if !yield(before, &storev1.Page{Values: page}) {
				return
			}
			before += uint64(len(page))
		}
	}
}

// CellReader is a cell that has been decoded up to its pages.
type CellReader struct {
	cell Cell
	// head is nil for a kind that has no pages.
	head   *stats.Sketch
	values []float64
}

// Size returns what the cell will hold once it is whole.
func (r *CellReader) Size() Size {
	size := Size{Cells: 1, Weight: r.cell.Sketch.Count(), Bytes: cellOverhead + len(r.cell.Labels) + r.cell.Sketch.MemoryBytes()}
	if r.head != nil {
		size.Bytes += 8 * int(size.Weight)
	}
	return size
}

// WantsPage reports whether values are still missing.
func (r *CellReader) WantsPage() bool { return r.head != nil && uint64(len(r.values)) < r.head.Count() }

// AddPage takes the next page.
func (r *CellReader) AddPage(values []float64) error {
	if !r.WantsPage() || len(values) == 0 || len(values) > pageValues || uint64(len(r.values)+len(values)) > r.head.Count() {
		return errors.New("a page of values does not fit its cell")
	}
	if need := len(r.values) + len(values); need > cap(r.values) {
		// Room follows the values that have come, not the number claimed, and ends with none to spare.
		r.values = append(make([]float64, 0, min(uint64(4*need), r.head.Count())), r.values...)
	}
	r.values = append(r.values, values...)
	return nil
}

// Cell returns the whole cell.
func (r *CellReader) Cell() (Cell, error) {
	if r.head == nil {
		return r.cell, nil
	}
	sketch, err := exact.FromValues(*r.head, r.values)
	return Cell{CellKey: r.cell.CellKey, Sketch: sketch}, err
}
