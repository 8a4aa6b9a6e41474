package state

import (
	"cmp"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Admit decides all that can refuse a write, against its summary plus the writes still waiting. Near a
// limit it calls drain, which must return once those have been applied or taken back.
func (m *Machine) Admit(w *Write, drain func()) error {
	s := w.Summary
	growth := w.Rows.Bound()
	// Draining may take back the offsets of earlier writes, so it comes before all else.
	tight := m.checkSize(s.Spec, s.bound.Plus(growth)) != nil || !m.budget.fits(w.mayAdd(growth)) || m.passesProducerLimit(w)
	if tight {
		drain()
		s.expire(w.Rows.TrustedMs)
	}
	if w.Chain != nil && w.Chain.Broken {
		return fault.New(fault.BatchSkipped, "the batch was not applied, because an earlier one on its stream failed")
	}
	if err := m.findRepeats(w); err != nil {
		return err
	}
	if tight {
		s.Locked(func(data *model.Summary) { growth = data.Growth(w.Rows, w.repeated) })
	}
	if w.repeated < w.Rows.Rows {
		if tight || s.originsFull {
			if err := cmp.Or(m.checkGrowth(s, growth), m.budget.check(w.mayAdd(growth))); err != nil {
				return err
			}
		}
		s.bound = s.bound.Plus(growth)
		w.Changes = true
		w.promised = w.mayAdd(growth)
		m.budget.promised.Add(w.promised)
	}
	m.remember(w)
	return nil
}

func (m *Machine) findRepeats(w *Write) error {
	switch {
	case w.Producer != "":
		return m.place(w)
	case w.RequestID != "":
		repeat, err := m.Requests.check(w.request(), w.RequestID)
		if repeat {
			w.repeated = w.Rows.Rows
		}
		return err
	default:
		return nil
	}
}

func (w *Write) request() request {
	return request{digest: digestOf(w.Summary.ID, w.RequestID), rows: w.digest, seenMs: w.Rows.TrustedMs}
}

// remember notes the write's request id or place, so that a retry is known for one.
func (m *Machine) remember(w *Write) {
	switch {
	case w.place != nil:
		w.undo = w.Summary.admitPlace(w)
		w.Changes = true
	case w.RequestID != "" && w.Changes:
		m.Requests.add(w.request())
		w.undo = m.Requests.removeNewest
	}
}

// TakeBack undoes the admission of the last write that is waiting.
func (m *Machine) TakeBack(w *Write) {
	m.budget.promised.Add(-w.promised)
	if w.undo != nil {
		w.undo()
	}
}

func (m *Machine) checkGrowth(s *Summary, growth model.Size) error {
	if s.originsFull {
		return checkOrigins(model.MaxOrigins + 1)
	}
	after := s.bound.Plus(growth)
	if growth.Cells == 0 {
		after.Cells = 0 // A summary that is over a lowered limit still takes rows for the cells it has.
	}
	return m.checkSize(s.Spec, after)
}
