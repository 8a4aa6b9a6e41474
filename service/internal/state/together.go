package state

import (
	"errors"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Portion is one summary's rows in a write to several. No two portions of a write have the same name.
type Portion struct {
	Name string
	// Spec creates a missing summary, and must match an existing one.
	Spec *model.Spec
	// Batches have the same columns, and each fits in a NATS message.
	Batches []wire.Batch
	// RequestID may be empty.
	RequestID string
}

// Outcome is what became of a portion.
type Outcome struct {
	Receipt *summaryv1.UpdateResponse
	Err     error
}

// cellsKey marks the refusal of a summary that may have no more cells.
const cellsKey = "cells"

// IsFull reports whether a write was refused for a limit of its own summary, which waiting does not lift.
func IsFull(err error) bool {
	refusal, ok := errors.AsType[*fault.Error](err)
	return ok && (refusal.Metadata[cellsKey] != "" || refusal.Reason == fault.WeightOverflow)
}

// ReserveAll reserves room for all the writes that are not yet refused, or for none. It returns the
// write that found no room.
func (m *Machine) ReserveAll(writes ...*Write) (*Write, *Shortage) {
	var together int64
	for i, w := range writes {
		if w.NoRoom != nil {
			continue
		}
		w.beside = together
		shortage := m.checkFairShare(w)
		if shortage == nil {
			shortage = m.Reserve(w)
		}
		if shortage != nil {
			for _, reserved := range writes[:i] {
				m.Unreserve(reserved)
			}
			return w, shortage
		}
		together += w.promisedBytes
	}
	return nil, nil
}

// checkFairShare keeps a summary that has over an eighth of the budget from growing larger than what is
// left. So a label that runs away takes half of the memory at most.
func (m *Machine) checkFairShare(w *Write) *Shortage {
	if !w.FairShare || m.MaxMemory == 0 {
		return nil
	}
	s, pinned := w.Summary, m.MemoryBytes()-m.EvictableBytes()
	m.budget.lock.Lock()
	coming := s.promisedCells
	m.budget.lock.Unlock()
	passes := func(own int64, cells int) bool {
		added := int64(len(w.Batch) + cells*newCellBytes)
		return own+added > m.MaxMemory/8 && own+added > m.MaxMemory-pinned-added
	}
	if !passes(pinned, coming+w.Rows.Bound().Cells) {
		return nil
	}
	var own int64
	keys := w.Rows.Keys(func(int64) bool { return true })
	s.Locked(func(data *model.Summary) {
		keys = data.OwnContribution().Missing(keys)
		if !s.Evicts {
			own = int64(data.Load().Bytes)
		}
	})
	grows := len(keys) > 0 || s.Spec().Kind.Has(model.KeepsValues)
	if !grows || !passes(own, coming+len(keys)) {
		return nil
	}
	refusal := fault.New(fault.LimitExceeded, "with %d more cells the summary would take more memory than is left for the others; "+
		"use fewer label values, or raise the server's --max-memory", len(keys))
	return &Shortage{Refusal: refusal.With(cellsKey, uint64(int(s.cells.Load())+len(keys))), Passing: coming > 0}
}
