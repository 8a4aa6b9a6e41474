package blocks

import "github.com/summaryd/summaryd/service/internal/model"

// blockBytes is the size of a block's records. One cell costs a block to read, and a small block
// compresses badly and wastes more of bbolt's last page.
const blockBytes = 40 << 10

// stretchWriter cuts records that come in order into the blocks of a stretch.
type stretchWriter struct {
	*Writer
	blocks []block
	totals model.Tally
	// full waits for next to fill, so that a short end can join it and need not be a block of its own.
	full, next builder
}

func (w *Writer) newStretch(totals model.Tally) *stretchWriter {
	return &stretchWriter{Writer: w, totals: totals}
}

func (w *stretchWriter) add(r record) error {
	w.next.add(r)
	if w.next.size() < blockBytes {
		return nil
	}
	err := w.putBlock(&w.full)
	w.full, w.next = w.next, w.full
	return err
}

// count adds a record that the totals lack.
func (w *stretchWriter) count(r record) error {
	w.tally(r)
	return w.add(r)
}

func (w *stretchWriter) tally(r record) {
	if r.page == 0 {
		w.totals.Add(r.Bucket, model.Total{Cells: 1, Weight: r.weight})
	}
}

// keepCounted is keep for a block whose records the totals lack.
func (w *stretchWriter) keepCounted(b block, records []record) error {
	for _, r := range records {
		w.tally(r)
	}
	return w.keep(b)
}

// keep adds a block that is stored already.
func (w *stretchWriter) keep(b block) error {
	err := w.endBlock()
	w.blocks = append(w.blocks, b)
	return err
}

func (w *stretchWriter) endBlock() error {
	if full, next := &w.full, &w.next; full.size() > 0 && next.size() < blockBytes/2 {
		full.endSeries()
		next.endSeries()
		full.data = append(full.data, next.data...)
		if len(next.data) > 0 {
			full.span, full.stamp = full.span.Union(next.span), max(full.stamp, next.stamp)
		}
		next.data = next.data[:0]
	}
	if err := w.putBlock(&w.full); err != nil {
		return err
	}
	return w.putBlock(&w.next)
}

func (w *stretchWriter) putBlock(b *builder) (err error) {
	if b.endSeries(); len(b.data) == 0 {
		return nil
	}
	b.recordBytes = len(b.data)
	b.id, b.bytes, err = w.put(b.data)
	b.data = b.data[:0]
	w.blocks = append(w.blocks, b.block)
	return err
}

// finish appends the stretch to others, unless it is empty.
func (w *stretchWriter) finish(stretches []stretch) ([]stretch, error) {
	if err := w.endBlock(); err != nil || len(w.blocks) == 0 {
		return stretches, err
	}
	s, err := w.putStretch(w.blocks, w.totals)
	return append(stretches, s), err
}

// inBlock reports whether the last record is in a block that can take more.
func (w *stretchWriter) inBlock() bool { return w.full.size()+w.next.size() > 0 }
