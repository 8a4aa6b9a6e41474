package rows

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
)

// Batches passes the rest of the file to emit, in order. At a bad row it emits the rows before it,
// and returns a *RowError. When ctx ends it emits the whole rows that it has read.
func (r *Reader) Batches(ctx context.Context, emit func(*Batch)) error {
	if r.layout == nil {
		return nil
	}
	const maxEncoders = 6
	encoders := min(runtime.GOMAXPROCS(0)+1, maxEncoders)
	idle := make(chan *encoder, encoders)
	busy := make(chan *encoder, encoders)
	for range encoders {
		idle <- newEncoder(r)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var readErr, rowErr error
	go func() {
		defer close(busy)
		readErr = r.deal(ctx, idle, busy)
	}()
	for e := range busy {
		if batch := <-e.done; rowErr == nil {
			rowErr = r.emitBlock(e, batch, emit)
			if rowErr != nil {
				stop()
			}
		}
		idle <- e
	}
	if err := cmp.Or(rowErr, readErr); err != nil {
		return err
	}
	// All that the blocks leave of the whole records is a last row that is named like totals.
	rest := r.blocks.wholeRecords()
	if len(rest) == 0 {
		return nil
	}
	e := newEncoder(r)
	batch := e.encodeLastRow(block{rest, r.blocks.pending.line})
	batch.End, batch.Unended = r.End()
	emit(batch)
	r.blocks.discard(len(rest))
	return e.stopped
}

// emitBlock emits the first batch of an encoder's block, and any more that the block needs.
func (r *Reader) emitBlock(e *encoder, batch *Batch, emit func(*Batch)) error {
	for ; ; batch = e.encode(e.rest) {
		r.taken.advance(e.used)
		batch.End, batch.Unended = r.End()
		emit(batch)
		if e.stopped != nil || len(e.rest.text) == 0 {
			return e.stopped
		}
	}
}

// deal gives each block to an idle encoder, and queues the encoders in the order of their blocks.
func (r *Reader) deal(ctx context.Context, idle <-chan *encoder, busy chan<- *encoder) error {
	for {
		e := <-idle
		b, err := r.blocks.next(ctx, e.spare)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return r.readError(err)
		}
		e.spare = b.text
		go func() { e.done <- e.encode(b) }()
		busy <- e
	}
}
