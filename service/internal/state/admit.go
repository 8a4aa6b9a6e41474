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
	if s.waiting.Load() == 0 {
		clear(s.admitted)
	}
	added := model.Size{Weight: w.Rows.Bound().Weight}
	// Draining may take back the offsets of earlier writes, so it comes before all else.
	tight := m.NearLimit(w)
	if tight {
		drain()
		s.Expire(w.Rows.TrustedMs)
		s.Remeasure()
	}
	if w.Chain != nil && w.Chain.Broken {
		return fault.New(fault.BatchSkipped, "the batch was not applied, because an earlier one on its stream failed")
	}
	if err := m.findRepeats(w); err != nil {
		return err
	}
	if tight {
		added.Weight = w.Rows.Weight(w.repeated)
	}
	if w.repeated < w.Rows.Rows {
		if s.originsFull {
			return checkOrigins(model.MaxOrigins + 1)
		}
		if err := cmp.Or(s.checkWeight(added), w.NoRoom); err != nil {
			return err
		}
		s.weight += added.Weight
		w.Changes = true
	}
	m.remember(w)
	s.waiting.Add(1)
	return nil
}

// NearLimit reports whether Admit would drain.
func (m *Machine) NearLimit(w *Write) bool {
	return w.Summary.checkWeight(model.Size{Weight: w.Rows.Bound().Weight}) != nil || w.Summary.originsFull || m.passesProducerLimit(w)
}

func (s *Summary) checkWeight(added model.Size) error {
	return s.Spec().Kind.CheckWeight(added.Plus(model.Size{Weight: s.weight}).Weight)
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
func (w *Write) TakeBack() {
	if w.undo != nil {
		w.undo()
	}
	w.Summary.waiting.Add(-1)
}
