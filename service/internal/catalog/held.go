package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

const heldTable = "held"

// held is the log's entries that may belong to a summary that is set aside or cannot be saved. Its damage
// may pass, so checkpoints keep them until it loads again or is deleted.
type held struct {
	entries []*storev1.LogEntry
	// changed says that the table has other entries than these.
	changed bool
}

func (h *held) add(entry *storev1.LogEntry) {
	entry.Header = nil // The summary was deleted, or has a table.
	h.entries = append(h.entries, entry)
	h.changed = true
}

// stopSaving keeps a summary from taking rows, so that the others can be saved without it.
func (c *Catalog) stopSaving(s *summary, cause error) {
	c.config.Logger.Error("a summary is damaged, and takes no more rows", "summary", s.Name, "error", cause)
	var err error = fault.New(fault.DataLoss, "summary %s takes no rows until a restart, because its newest cannot be saved: %v", s.Name, cause)
	s.unsaveable.Store(&err)
}

// holdUnsaveable takes from the log the entries of the summaries that a checkpoint is the first to leave out.
// None can come after its cut.
func (c *Catalog) holdUnsaveable(f *frozen) error {
	left := map[uint64]*summary{}
	for _, s := range f.all {
		if s.damage() != nil && !s.inHeld {
			left[s.ID] = s
		}
	}
	if len(left) == 0 {
		return nil
	}
	var entries []*storev1.LogEntry
	err := c.scanEntries(func(fn func([]byte) error) error { return c.scanLogUpTo(f.position, fn) }, func(entry *storev1.LogEntry) error {
		if left[entry.GetSummary()] != nil {
			entries = append(entries, entry)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		c.held.add(entry)
	}
	for _, s := range left {
		s.inHeld = true
	}
	return nil
}

var errScanned = errors.New("the last record has been read")

// scanLogUpTo stops before a record, since that and later ones may be half written.
func (c *Catalog) scanLogUpTo(end uint64, fn func([]byte) error) error {
	next := c.position
	if next == end {
		return nil
	}
	err := c.store.ScanLog(next, func(record []byte) error {
		if err := fn(record); err != nil {
			return err
		}
		if next++; next == end {
			return errScanned
		}
		return nil
	})
	if errors.Is(err, errScanned) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("%w: the log ends before record %d", storage.ErrDamaged, next))
}

// releaseHeld drops the entries that nothing can need after the delete of a summary, which is nil if it was
// set aside. The catalog's lock must be held.
func (c *Catalog) releaseHeld(deleted *summary) {
	h, before := &c.held, len(c.held.entries)
	if before == 0 {
		return
	}
	living := map[uint64]bool{}
	for _, s := range c.summaries {
		living[s.ID] = true
	}
	h.entries = slices.DeleteFunc(h.entries, func(entry *storev1.LogEntry) bool {
		// The id of a summary that is set aside may be unknown.
		return (len(c.damaged) == 0 && !living[entry.GetSummary()]) || (deleted != nil && entry.GetSummary() == deleted.ID)
	})
	h.changed = h.changed || len(h.entries) < before
}

// scan calls replay with each stored entry, in order.
func (h *held) scan(store Store, replay func(*storev1.LogEntry) error) error {
	return store.Scan(heldTable, func(_, value []byte) error {
		entry := &storev1.LogEntry{}
		if err := proto.Unmarshal(value, entry); err != nil {
			return err
		}
		h.changed = true
		return replay(entry)
	})
}

func (h *held) save(w storage.Writer) error {
	if !h.changed {
		return nil
	}
	if err := w.DeletePrefix(heldTable, nil); err != nil {
		return err
	}
	for i, entry := range h.entries {
		if err := state.Put(w, heldTable, state.NumberKey(uint64(i)), entry); err != nil {
			return err
		}
	}
	return nil
}

func (h *held) saved() { h.changed = false }
