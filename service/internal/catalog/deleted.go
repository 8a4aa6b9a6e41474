package catalog

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// deletedCells stands for the stored cells of a deleted summary. A read that found the summary before the
// delete, and takes its pin after it, would else take the missing blocks for damage.
type deletedCells struct {
	model.Stored
	name string
}

func (d deletedCells) Cells(model.Filter, model.Spans) model.Cells {
	return func(context.Context, func(model.Cell) error) error { return state.NotFound(d.name) }
}

func (d deletedCells) From(int64) (model.Span, model.Size, error) {
	return model.Span{}, model.Size{}, state.NotFound(d.name)
}

func (d deletedCells) Totals(model.Span) (model.Totals, error) { return nil, state.NotFound(d.name) }

// markDeleted must come before the summary's blocks can be collected.
func (s *summary) markDeleted() {
	s.deleted = true
	s.Locked(func(data *model.Summary) {
		for _, contribution := range data.Contributions() {
			if stored := contribution.Stored(); stored != nil {
				contribution.SetStored(deletedCells{stored, s.Name})
			}
		}
	})
}
