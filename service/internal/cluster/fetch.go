package cluster

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/model"
)

// fetch returns the view of the assigned copies. The nodes send their cells as it is read.
func (r *read) fetch() *model.View {
	r.rounds++
	pieces := map[*holder][]piece{}
	copies := map[model.Origin][]*copyOf{}
	for _, o := range r.origins {
		copies[o.Origin] = o.assigned()
		for _, c := range copies[o.Origin] {
			pieces[c.holder] = append(pieces[c.holder], piece{o.Origin, c.Slots, c.since})
		}
	}
	next := map[*holder]func() (model.Part, error){}
	view := r.holding().View()
	for h, wanted := range pieces {
		next[h] = h.fetch(wanted)
		if h.address != "" && len(wanted) > 1 {
			view.SideBySide = false // They come one after the other, in one stream.
		}
	}
	eachPinned := view.Parts
	view.Parts = func(yield func(model.Part) error) error {
		return eachPinned(func(whole model.Part) error {
			for i, c := range copies[whole.Origin] {
				switch part, err := c.holder.read(next[c.holder], c.Part); {
				case err != nil:
					return err
				case i == 0:
					whole.Ledger, whole.Cells = part.Ledger, part.Cells
				default:
					whole.Cells = whole.Cells.With(part.Cells)
				}
			}
			return yield(whole)
		})
	}
	return view
}

// expect adds places and cells to a pinned part, which must be the one that comes next.
func expect(next func() (model.Part, error), pinned model.Part) (model.Part, error) {
	part, err := next()
	if err == nil && (part.Origin != pinned.Origin || part.Version != pinned.Version) {
		err = errOutOfTurn
	}
	pinned.Places, pinned.Cells = part.Places, part.Cells
	return pinned, err
}

// read is expect, and lays the node's errors at its door. Those of the reader of the cells stay as they are.
func (h *holder) read(next func() (model.Part, error), pinned model.Part) (model.Part, error) {
	part, err := expect(next, pinned)
	if err != nil {
		return part, lostPeers{{h.name(), err}}
	}
	cells := part.Cells
	part.Cells = func(ctx context.Context, yield func(model.Cell) error) error {
		var refused error
		err := cells(ctx, func(cell model.Cell) error {
			refused = yield(cell)
			return refused
		})
		if err != nil && refused == nil {
			return lostPeers{{h.name(), err}}
		}
		return err
	}
	return part, nil
}
