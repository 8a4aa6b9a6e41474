package catalog

import (
	"slices"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// These write an origin's entries in its summary's table.

func deleteOrigin(w storage.Writer, s *state.Summary, origin model.Origin) error {
	for _, sort := range []byte{state.ContributionKey, state.PlaceKey, state.StretchKey} {
		if err := w.DeletePrefix(s.Table(), state.OriginKey(sort, origin)); err != nil {
			return err
		}
	}
	return nil
}

// putLedger stores an origin's record, with the places that have changed, and deletes those of some sources.
func putLedger(w storage.Writer, s *state.Summary, part model.Part, forgotten []model.Source) error {
	for _, source := range forgotten {
		if err := w.Delete(s.Table(), state.KeyOfPlace(part.Origin, source)); err != nil {
			return err
		}
	}
	record := part.Record()
	record.Stamp, record.Copy, record.Receipts = part.State.Stamp, part.State.Copy, part.Receipts.Protos()
	return s.PutOrigin(w, record, part.Places)
}

// putRun replaces the stretches of one run by those of another.
func putRun(w storage.Writer, s *state.Summary, origin model.Origin, before, after *blocks.Run) error {
	keyOf := func(index uint64) []byte {
		return slices.Concat(state.OriginKey(state.StretchKey, origin), state.NumberKey(index))
	}
	for _, stretch := range before.Without(after) {
		if err := w.Delete(s.Table(), keyOf(stretch.GetIndex())); err != nil {
			return err
		}
	}
	for _, stretch := range after.Without(before) {
		if err := state.Put(w, s.Table(), keyOf(stretch.GetIndex()), stretch); err != nil {
			return err
		}
	}
	return nil
}

// putOrigin stores the next state of an origin in place of the last, which may be nil. Neither may change meanwhile.
func (c *Catalog) putOrigin(w storage.Writer, s *state.Summary, last, next *model.Contribution) error {
	var (
		stored model.Stored
		places model.Places
	)
	if last != nil {
		s.Locked(func(*model.Summary) { stored, places = last.Stored(), last.Ledger().Places })
	}
	part := model.Part{Ledger: next.Ledger(), First: next.First, State: next.State(), Receipts: next.Receipts}
	changed, forgotten := part.Places.Since(places)
	part.Places = changed
	if err := putLedger(w, s, part, forgotten); err != nil {
		return err
	}
	return putRun(w, s, next.Origin, c.runOf(s.Name, s.Spec(), next.History, stored), c.runOf(s.Name, s.Spec(), next.History, next.Stored()))
}
