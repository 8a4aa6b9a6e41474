package model

import "context"

// Changes is what the stored copy of one contribution lacks.
type Changes struct {
	History
	// CellCount is the number of cells that the contribution has in all.
	CellCount int
	// Dropped is to be deleted before Cells is written: a key may be in both.
	Dropped []CellKey
	Cells   []Cell
	// Places is to be written, and the places of Forgotten deleted.
	Places    Places
	Forgotten []Source

	// fresh has the values that the stored pages lack. It is nil when nothing is stored.
	fresh  map[CellKey][]float64
	source *Contribution
}

// Pages yields the pages to add to those that are stored for one of the cells.
func (ch Changes) Pages(cell Cell) Pages {
	if ch.fresh == nil {
		return cell.Pages()
	}
	values := ch.fresh[cell.CellKey]
	return pagesOf(values, cell.Sketch.Count()-uint64(len(values)))
}

// Unsaved returns what changed since the last call of Saved. The sketches are the live ones, so
// no batch may be applied while they are in use.
func (s *Summary) Unsaved() (all []Changes) {
	for _, c := range s.all {
		if len(c.changed) == 0 && len(c.dropped) == 0 && len(c.ledger.unsaved) == 0 {
			continue
		}
		changes := Changes{History: c.History, CellCount: c.size.Cells, Dropped: c.dropped, fresh: map[CellKey][]float64{}, source: c}
		changes.Places, changes.Forgotten = c.ledger.changes()
		for _, s := range c.changed {
			for found := range s.within(s.changed) {
				if !found.changed {
					continue
				}
				key := CellKey{s.labels, found.bucket}
				changes.Cells = append(changes.Cells, Cell{key, found.sketch})
				if values := c.fresh[found]; values != nil {
					changes.fresh[key] = values
				}
			}
		}
		all = append(all, changes)
	}
	return all
}

// Saved notes that the changes are on disk. Cells may have expired since Unsaved returned them.
func (ch Changes) Saved() {
	c := ch.source
	for _, s := range c.changed {
		for found := range s.within(s.changed) {
			found.changed = false
		}
		s.changed = Span{}
	}
	c.fresh = map[*cell][]float64{}
	clear(c.ledger.unsaved)
	c.changed, c.dropped = nil, append([]CellKey(nil), c.dropped[len(ch.Dropped):]...)
}

// Whole returns the changes that store all of a part from nothing.
func (p Part) Whole(ctx context.Context) (Changes, error) {
	cells, err := p.Cells.Gather(ctx)
	return Changes{History: p.History, CellCount: len(cells), Cells: cells, Places: p.Places}, err
}
