package rows

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
)

var errZeroBytes = optionErrorf("it has zero bytes, so it is not UTF-8 text; " +
	"export a workbook as CSV, unpack an archive, or give {encoding}, such as utf-16le")

// Reader reads the rows of one input, whose header it has passed.
type Reader struct {
	name   string
	plan   *Plan
	blocks blockReader
	// layout is nil for a table or JSON lines with no rows, not even a header.
	layout *layout
	// decimal is the plan's, unless the file gives cause for doubt.
	decimal Decimal
	taken   progress
	// titleLines counts the lines above the header.
	titleLines int
}

// NewReader reads the start of an input, and finds the plan's columns. The name appears in messages.
// The format is the likely one, which the plan may overrule.
func NewReader(ctx context.Context, name string, source Source, format Format, plan *Plan) (*Reader, error) {
	return newReader(ctx, name, source, format, plan, blockSize)
}

func newReader(ctx context.Context, name string, source Source, format Format, plan *Plan, size int) (*Reader, error) {
	r := &Reader{name: name, plan: plan, decimal: plan.Decimal, taken: newProgress()}
	r.blocks = blockReader{source: source, syntax: lineSyntax{}, size: size, holdBack: plan.HoldBack, pending: block{line: 1}}
	if format != TSV && plan.Delimiter != 0 {
		format = CSV
	}
	if err := r.readStart(ctx, cmp.Or(plan.Format, format)); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) readStart(ctx context.Context, format Format) error {
	text, err := r.blocks.peek(ctx, hasRow)
	start := r.blocks.pending.text
	if at := bytes.IndexByte(start[:min(len(start), 512)], 0); at >= 0 {
		return r.lineError(1+countLines(start[:at]), errZeroBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return r.readError(err)
	}
	return formats[format](r, text)
}

// readError puts the file's name to an error, if there is one.
func (r *Reader) readError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errLongRecord) {
		return r.lineError(r.blocks.pending.line, err)
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

func (r *Reader) lineError(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", r.name, line, cause)
}

// TitleLines returns the number of lines above the header, if any of them has text.
func (r *Reader) TitleLines() int { return r.titleLines }

// HeldBack returns the line from which Batches held text back for want of a line end, or 0.
func (r *Reader) HeldBack() int {
	blocks := &r.blocks
	if whole := blocks.wholeRecords(); blocks.atEnd() && hasRow(blocks.pending.text[len(whole):]) {
		return blocks.pending.line + countLines(whole)
	}
	return 0
}

// ReadsValues reports whether a value or an item is read from each row.
func (r *Reader) ReadsValues() bool { return r.layout != nil && r.layout.readsValues() }

// CountsOnly reports whether the file has rows that are merely counted.
func (r *Reader) CountsOnly() bool { return r.layout != nil && !r.ReadsValues() }

// Batches passes the rest of the file to emit, in order. At a bad row it emits the rows before it,
// and returns a *RowError. When ctx ends it emits the whole rows that it has read.
func (r *Reader) Batches(ctx context.Context, emit func(*Batch)) error {
	if r.layout == nil {
		return nil
	}
	const maxEncoders = 6
	encoders := min(runtime.GOMAXPROCS(0)+1, maxEncoders)
	idle, busy := make(chan *encoder, encoders), make(chan *encoder, encoders)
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
			if rowErr = r.emitBlock(e, batch, emit); rowErr != nil {
				stop()
			}
		}
		idle <- e
	}
	if err := cmp.Or(rowErr, readErr); err != nil {
		return err
	}
	// All that the blocks leave of the whole records is a last row of totals.
	if rest := r.blocks.wholeRecords(); len(rest) > 0 {
		emit(&Batch{Skipped: Skipped{Totals: Finding{1, r.name, r.blocks.pending.line}}, End: r.taken.mark})
		r.blocks.discard(len(rest))
	}
	return nil
}

// emitBlock emits the first batch of an encoder's block, and any more that the block needs.
func (r *Reader) emitBlock(e *encoder, batch *Batch, emit func(*Batch)) error {
	for ; ; batch = e.encode(e.rest) {
		r.taken.advance(e.used)
		batch.End, batch.Unended = r.End()
		if emit(batch); e.stopped != nil || len(e.rest.text) == 0 {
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
