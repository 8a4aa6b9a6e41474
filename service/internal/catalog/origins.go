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

func putLedger(w storage.Writer, s *state.Summary, ledger model.Ledger, stamp uint64, first int64) error {
	record := ledger.Proto(0)
	record.Stamp, record.FirstBucket = stamp, &first
	return s.PutOrigin(w, record, ledger.Places)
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

// putWhole stores a contribution that has been staged, and that nothing else uses yet.
func (c *Catalog) putWhole(w storage.Writer, s *state.Summary, staged *model.Contribution) error {
	if err := deleteOrigin(w, s, staged.Origin); err != nil {
		return err
	}
	if err := putLedger(w, s, staged.Ledger(), staged.Stamp, staged.First); err != nil {
		return err
	}
	return putRun(w, s, staged.Origin, c.runOf(s.Name, s.Spec(), staged.History, nil), c.runOf(s.Name, s.Spec(), staged.History, staged.Stored()))
}
