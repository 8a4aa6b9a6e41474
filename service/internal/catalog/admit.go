package catalog

import (
	"cmp"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// admit decides all that can refuse a write, against the summary plus the writes still waiting.
func (c *Catalog) admit(w *write) error {
	if c.halted != nil {
		return c.halted
	}
	if err := c.resolve(w); err != nil {
		return err
	}
	s := w.receipt.Summary
	w.rows.NowMs = c.NowMs()
	growth := w.rows.Bound()
	// Settling may fail earlier writes and take back their offsets, so it comes before all else.
	tight := c.checkSize(s.Spec, s.bound.Plus(growth)) != nil || !c.budget.fits(w.mayAdd(growth))
	if tight {
		c.settle()
		s.remeasure()
	}
	if w.Chain != nil && w.Chain.broken {
		return fault.New(fault.BatchSkipped, "the batch was not applied, because an earlier one on its stream failed")
	}
	if err := c.findRepeats(w); err != nil {
		return err
	}
	if tight {
		s.with(func(data *model.Summary) { growth = data.Growth(w.rows, w.receipt.Repeated) })
	}
	if w.receipt.Repeated < w.rows.Rows {
		if tight || s.ownShutOut {
			if err := cmp.Or(c.checkGrowth(s, growth), c.budget.check(w.mayAdd(growth))); err != nil {
				return err
			}
		}
		s.bound, w.logged, w.promised = s.bound.Plus(growth), true, w.mayAdd(growth)
		c.budget.promised.Add(w.promised)
	}
	c.remember(w)
	return nil
}

// resolve finds or makes the summary of a write that had none when it was submitted, or whose
// summary has been deleted since.
func (c *Catalog) resolve(w *write) error {
	if s := w.receipt.Summary; s != nil && !s.deleted {
		return nil
	}
	s, err := c.Find(w.Name)
	if w.Spec != nil {
		s, w.receipt.Created, err = c.findOrMake(w.Name, w.rows.Spec)
	}
	if err == nil {
		err = s.match(w.rows.Spec, "the request")
	}
	w.receipt.Summary = s
	return err
}

func (c *Catalog) findRepeats(w *write) (err error) {
	s := w.receipt.Summary
	switch {
	case w.Producer != "":
		w.receipt.Repeated, w.receipt.Offset, err = s.producers.place(w.Producer, w.Offset, w.rows.Rows, w.rows.NowMs)
	case w.RequestID != "" && c.requests.has(digestOf(s.id, w.RequestID)):
		w.receipt.Repeated = w.rows.Rows
	}
	return err
}

// remember notes the write's request id or offset, so that a retry is known for one.
func (c *Catalog) remember(w *write) {
	s := w.receipt.Summary
	switch {
	case w.Producer != "" && w.receipt.Offset == w.Offset+uint64(w.rows.Rows):
		w.undo, w.logged = s.producers.advance(w.Producer, w.receipt.Offset, w.Cursor, w.rows.NowMs), true
	case w.RequestID != "" && w.logged:
		c.requests.add(digestOf(s.id, w.RequestID), w.rows.NowMs)
		w.undo = c.requests.removeNewest
	}
}

func (c *Catalog) checkGrowth(s *Summary, growth model.Size) error {
	if s.ownShutOut {
		return CheckOrigins(model.MaxOrigins + 1)
	}
	after := s.bound.Plus(growth)
	if growth.Cells == 0 {
		after.Cells = 0 // A summary that is over a lowered limit still takes rows for the cells it has.
	}
	return c.checkSize(s.Spec, after)
}
