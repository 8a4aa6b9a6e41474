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
	w.rows.Time = c.now()
	growth := w.rows.Bound()
	// Settling may fail earlier writes and take back their offsets, so it comes before all else.
	tight := c.checkSize(s.Spec, s.bound.Plus(growth)) != nil || !c.budget.fits(w.mayAdd(growth)) || c.passesProducerLimit(w)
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
	if err != nil {
		return err
	}
	w.receipt.Summary = s
	asked := w.rows.Spec
	w.rows.Spec = s.Spec
	return s.Spec.Accepts(asked, "summary "+s.Name)
}

func (c *Catalog) findRepeats(w *write) error {
	switch {
	case w.Producer != "":
		return c.place(w)
	case w.RequestID != "":
		repeat, err := c.requests.check(w.request(), w.RequestID)
		if repeat {
			w.receipt.Repeated = w.rows.Rows
		}
		return err
	default:
		return nil
	}
}

func (w *write) request() request {
	return request{digest: digestOf(w.receipt.Summary.id, w.RequestID), rows: w.digest, seenMs: w.rows.TrustedMs}
}

// remember notes the write's request id or place, so that a retry is known for one.
func (c *Catalog) remember(w *write) {
	switch {
	case w.place != nil:
		w.undo = w.receipt.Summary.admitPlace(w)
		w.logged = true
	case w.RequestID != "" && w.logged:
		c.requests.add(w.request())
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
