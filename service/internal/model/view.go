package model

import (
	"cmp"
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// cancelEvery is how many cells pass between two looks at a context.
const cancelEvery = 256

// Cell is a sketch that will not change, and its place.
type Cell struct {
	CellKey
	// Stamp is that of its last change on the node that holds it. It is 0 for a cell from elsewhere.
	Stamp  uint64
	Sketch Sketch
	// Shared means that the sketch is the head's, and was not made for this reader.
	Shared bool
	// A cell from a block has its bytes and its weight in place of a sketch, until Spec.Decoded.
	Encoded []byte
	Weight  uint64
}

// Count returns the cell's weight.
func (c Cell) Count() uint64 {
	if c.Sketch == nil {
		return c.Weight
	}
	return c.Sketch.Count()
}

// Compare orders cells by labels, then by bucket.
func (k CellKey) Compare(other CellKey) int {
	return cmp.Or(cmp.Compare(k.Labels, other.Labels), cmp.Compare(k.Bucket, other.Bucket))
}

// Cells calls yield with some cells of one origin, in order. It stops at the first error, or when the
// context ends.
type Cells func(ctx context.Context, yield func(Cell) error) error

// CellsOf yields cells that are in order.
func CellsOf(cells []Cell) Cells {
	return func(ctx context.Context, yield func(Cell) error) error {
		for i, cell := range cells {
			if i%cancelEvery == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if err := yield(cell); err != nil {
				return err
			}
		}
		return nil
	}
}

// Gather returns all the cells.
func (cells Cells) Gather(ctx context.Context) (all []Cell, err error) {
	err = cells(ctx, func(cell Cell) error {
		all = append(all, cell)
		return nil
	})
	return all, err
}

// Part is one origin of a summary as it was at one moment. Later writes do not reach it.
type Part struct {
	Ledger
	// Span and Size are those of all its cells that have not expired. A snapshot gives neither.
	Span Span
	Size Size
	// Cells are those that were selected.
	Cells     Cells
	Footprint Footprint
}

// View is the selected cells of a summary. One that comes from a stream can be read only once, and
// each part's cells only before the next part.
type View struct {
	Spec *Spec
	// Origins is the number of parts.
	Origins int
	// Span covers the spans of all parts.
	Span Span
	// Parts calls yield with each origin that has been written to, in order, and stops at the first error.
	Parts func(yield func(Part) error) error
}

// ViewOf returns the view of parts of different origins.
func ViewOf(spec *Spec, parts []Part) *View {
	slices.SortFunc(parts, func(a, b Part) int { return a.Origin.Compare(b.Origin) })
	view := &View{Spec: spec, Origins: len(parts)}
	for _, part := range parts {
		view.Span = view.Span.Union(part.Span)
	}
	view.Parts = func(yield func(Part) error) error {
		for _, part := range parts {
			if err := yield(part); err != nil {
				return err
			}
		}
		return nil
	}
	return view
}

// Each calls yield with the cells in the order in which they combine: by origin, labels and bucket.
func (v *View) Each(ctx context.Context, yield func(Cell) error) error {
	return v.Parts(func(part Part) error { return part.Cells(ctx, yield) })
}

// Describe returns the figures and origins of a summary that has the given parts.
func (s *Spec) Describe(name string, parts []Part, own func(Origin) bool) *summaryv1.Summary {
	var (
		size Size
		span Span
	)
	message := &summaryv1.Summary{Name: name, Spec: s.Proto()}
	for _, part := range parts {
		size = size.Plus(part.Size)
		span = span.Union(part.Span)
		message.Origins = append(message.Origins, &summaryv1.Origin{
			Id: part.Origin.String(), Version: part.Version, Count: part.Size.Weight, Cells: uint64(part.Size.Cells), Own: own(part.Origin),
		})
	}
	slices.SortFunc(message.Origins, func(a, b *summaryv1.Origin) int { return cmp.Compare(a.GetId(), b.GetId()) })
	message.Count, message.Cells, message.MemoryBytes = size.Weight, uint64(size.Cells), uint64(size.Bytes)
	message.DiskBytes = uint64(size.DiskBytes)
	if s.Grid.Timed() && !span.Empty() {
		message.Start, message.End = Timestamp(s.Grid.StartMs(span.From)), Timestamp(s.Grid.StartMs(span.To))
	}
	return message
}
