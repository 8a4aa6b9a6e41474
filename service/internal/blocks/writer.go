package blocks

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/storage"
)

// transactionBytes is how much one transaction writes, and so how long it keeps others waiting.
const transactionBytes = 4 << 20

// Writer makes new runs aside. What it writes is listed as garbage until Commit, so a crash leaks none
// of it. It is for one goroutine, and must be closed.
type Writer struct {
	store *Store

	pending      []uint64
	pendingBytes int
	// written lists the blocks of each transaction so far, and dropped those that the new runs do without.
	written []garbage
	dropped storev1.Garbage
}

// NewWriter returns a writer that has written nothing.
func (s *Store) NewWriter() *Writer { return &Writer{store: s} }

// put adds a block, and returns its id and its size on disk.
func (w *Writer) put(data []byte) (id uint64, bytes int, err error) {
	if w.pendingBytes >= transactionBytes {
		if err := w.writePending(); err != nil {
			return 0, 0, err
		}
	}
	value := compressor.EncodeAll(data, nil)
	id = w.store.lastID.Add(1)
	w.store.unwritten.Store(id, value)
	w.pending = append(w.pending, id)
	w.pendingBytes += len(value)
	return id, len(value), nil
}

func (w *Writer) writePending() error {
	written := garbage{key: w.store.lastID.Add(1), Garbage: &storev1.Garbage{Blocks: w.pending}}
	if err := w.store.db.Write(func(tx storage.Writer) error { return w.putPending(tx, written) }); err != nil {
		return err
	}
	w.written = append(w.written, written)
	w.forgetPending()
	return nil
}

// putPending stores the pending blocks and an entry of garbage.
func (w *Writer) putPending(tx storage.Writer, g garbage) error {
	for _, id := range w.pending {
		value, _ := w.store.unwritten.Load(id)
		if err := tx.Put(blocksTable, keyOf(id), value.([]byte)); err != nil {
			return err
		}
	}
	value, err := proto.Marshal(g.Garbage)
	if err == nil && len(value) > 0 {
		err = tx.Put(garbageTable, keyOf(g.key), value)
	}
	if err != nil {
		return err
	}
	return tx.Put(garbageTable, []byte(nextKey), keyOf(w.store.lastID.Load()))
}

func (w *Writer) forgetPending() {
	for _, id := range w.pending {
		w.store.unwritten.Delete(id)
	}
	w.pending, w.pendingBytes = nil, 0
}

// Drop notes that a run is not needed after the commit.
func (w *Writer) Drop(run *Run) {
	for _, s := range run.stretches {
		w.dropped.Stretches = append(w.dropped.Stretches, s.index)
	}
}

// Commit runs the transaction that makes the new runs count. If there is no block to write, it works
// on a full disk.
func (w *Writer) Commit(refer func(storage.Writer) error) error {
	write := w.store.db.Write
	if len(w.pending) == 0 {
		write = w.store.db.Free
	}
	dropped := garbage{key: w.store.lastID.Add(1), Garbage: &w.dropped}
	err := write(func(tx storage.Writer) error {
		if err := w.putPending(tx, dropped); err != nil {
			return err
		}
		for _, g := range w.written {
			if err := tx.Delete(garbageTable, keyOf(g.key)); err != nil {
				return err
			}
		}
		return refer(tx)
	})
	if err != nil {
		return err
	}
	w.written = nil
	if len(w.dropped.GetBlocks())+len(w.dropped.GetStretches()) > 0 {
		w.written = []garbage{dropped}
	}
	return nil
}

// Close frees what the commit made garbage or, with no commit, all that was written. New readers must
// be getting the new runs by then.
func (w *Writer) Close() {
	w.forgetPending()
	w.store.retire(w.written...)
}
