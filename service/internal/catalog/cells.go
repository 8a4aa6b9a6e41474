package catalog

import "github.com/summaryd/summaryd/service/internal/model"

// Cells returns how many cells the summaries hold.
func (c *Catalog) Cells() (cells int) {
	for _, summary := range c.List() {
		summary.with(func(data *model.Summary) { cells += data.Size().Cells })
	}
	return cells
}

// Cells returns how many cells the summaries hold.
func (r *Replica) Cells() int { return r.catalog.Cells() }
