package query

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Erase is a search for the cells to erase that is valid for a spec.
type Erase struct{ Selection }

// Erasure is what an erase has found.
type Erasure struct {
	Spec  *model.Spec
	Marks model.Marks
	Size  model.Size
}

// NewErase checks a request against a spec.
func NewErase(spec *model.Spec, request *summaryv1.EraseCellsRequest, nowMs int64) (*Erase, error) {
	selection, err := selectWidened(spec, &summaryv1.Selection{
		Where: request.GetWhere(), Match: request.GetMatch(), From: request.GetFrom(), To: request.GetTo(), FromBin: request.FromBin, ToBin: request.ToBin,
	}, nowMs)
	if err != nil {
		return nil, err
	}
	if len(selection.Filter.Where) == 0 && selection.Filter.Span == model.AllBuckets {
		return nil, invalid("an erase needs a filter or a range: where, match, from or to; to drop all rows, delete the summary")
	}
	selection.Filter.Fits = nil
	return &Erase{selection}, nil
}

// Answer finds the marks that erase a view's cells.
func (e *Erase) Answer(ctx context.Context, view *model.View) (*Erasure, error) {
	found, width := &Erasure{Spec: view.Spec}, e.Spec.Levels.Width(e.Spec.Levels.Top())
	var marks model.Marks
	err := view.Parts(func(part model.Part) error {
		size, labelSets, err := e.read(ctx, part)
		if size.Cells > 0 {
			width = commonMultiple(width, part.Levels.Width(part.Levels.Top()))
			found.Size = found.Size.Plus(size)
			marks = append(marks, model.MarksOn(part.Origin, e.Filter.Span, labelSets)...)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	found.Marks = found.Marks.With(marks)
	return found, e.checkWhole(width)
}

// read gives no label set if the erase is of all.
func (e *Erase) read(ctx context.Context, part model.Part) (size model.Size, labelSets []uint64, err error) {
	const hashBytes = 32
	var last model.LabelSet
	err = part.Cells(ctx, func(cell model.Cell) error {
		if size.Cells++; model.LevelOf(cell.Bucket) == part.Levels.Top() {
			size.Weight += cell.Count()
		}
		if len(e.Filter.Where) == 0 || (len(labelSets) > 0 && cell.Labels == last) {
			return nil
		}
		last, labelSets = cell.Labels, append(labelSets, part.Origin.HashOf(cell.Labels))
		return budget.Of(ctx).Take(hashBytes)
	})
	return size, labelSets, err
}

// checkWhole refuses a range that cuts a cell of so many buckets, since its rows cannot be told apart.
func (e *Erase) checkWhole(width int64) error {
	grid, given, whole := e.Spec.Grid, e.given, e.Filter.Span
	if grid.Binned() {
		if (given.FromBin == nil || grid.BinStart(whole.From) == given.GetFromBin()) && (given.ToBin == nil || grid.BinStart(whole.To) == given.GetToBin()) {
			return nil
		}
		return invalid("the range cuts a bin of width %v, which cannot be split; a whole range is%s", grid.BinWidth, grid.RangeText(whole))
	}
	coarsest := model.Grid{WidthMs: grid.WidthMs * width}
	if (given.From == nil || startsBucket(coarsest, given.From.AsTime())) && (given.To == nil || startsBucket(coarsest, given.To.AsTime())) {
		return nil
	}
	var text string
	if given.From != nil {
		text += " from " + bucketText(coarsest, model.FloorDiv(whole.From, width))
	}
	if given.To != nil {
		text += " to " + bucketText(coarsest, model.FloorDiv(whole.To-1, width)+1)
	}
	return invalid("the range cuts a bucket of %s, which cannot be split; a whole range is%s", model.DurationText(coarsest.WidthMs), text)
}
