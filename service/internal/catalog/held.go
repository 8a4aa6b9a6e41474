package catalog

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

const heldTable = "held"

// held is the log's entries that may belong to a summary that is set aside. Its damage may pass, so
// checkpoints keep them until it loads again or is deleted.
type held struct {
	entries []*storev1.LogEntry
	// stored is how many entries the table has, and changed says that they are not these.
	stored  int
	changed bool
}

func (h *held) add(entry *storev1.LogEntry) {
	h.entries = append(h.entries, entry)
	h.changed = true
}

func (h *held) release() {
	h.entries = nil
	h.changed = h.stored > 0
}

// scan calls replay with each stored entry, in order.
func (h *held) scan(store Store, replay func(*storev1.LogEntry) error) error {
	h.stored = 0
	return store.Scan(heldTable, func(_, value []byte) error {
		entry := &storev1.LogEntry{}
		if err := proto.Unmarshal(value, entry); err != nil {
			return err
		}
		h.stored++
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

func (h *held) saved() {
	h.stored = len(h.entries)
	h.changed = false
}
