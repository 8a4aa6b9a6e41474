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

var errZeroBytes = errors.New("it has zero bytes, so it is not UTF-8 text; " +
	"export a workbook as CSV, unpack an archive, or give --encoding, such as utf-16le")

// File is an input whose header has been read.
type File struct {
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

// Open reads the start of r, which may be packed with gzip or zstd, and finds the plan's columns.
// The name gives the format, unless the plan does, and appears in messages.
func Open(ctx context.Context, name string, r io.Reader, plan *Plan) (*File, error) {
	return open(ctx, name, newSource(r, plan.Encoding), plan, blockSize)
}

func open(ctx context.Context, name string, s source, plan *Plan, size int) (*File, error) {
	f := &File{name: name, plan: plan, decimal: plan.Decimal, taken: newProgress()}
	f.blocks = blockReader{source: s, syntax: lineSyntax{}, size: size, holdBack: plan.HoldBack, pending: block{line: 1}}
	if err := f.readStart(ctx); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close lets go of the reader, and does not close it. A read of a pipe may still be outstanding.
func (f *File) Close() { f.blocks.source.close() }

func (f *File) readStart(ctx context.Context) error {
	text, err := f.blocks.peek(ctx, hasRow)
	start := f.blocks.pending.text
	if at := bytes.IndexByte(start[:min(len(start), 512)], 0); at >= 0 {
		return f.lineError(1+countLines(start[:at]), errZeroBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return f.readError(err)
	}
	format := cmp.Or(f.plan.Format, formatOf(f.name))
	if f.plan.Format == "" && format != TSV && f.plan.Delimiter != 0 {
		format = CSV
	}
	switch width := len(accessLogColumns); {
	case format == Lines:
		f.layout = &layout{format: format, syntax: lineSyntax{}, least: 1, most: 1}
	case format == AccessLog:
		f.layout = &layout{format: format, syntax: accessLogSyntax{}, names: accessLogColumns, least: width, most: width}
	case !hasRow(text):
		return nil
	case format == JSONLines:
		return f.readJSONLayout(text)
	default:
		return f.readError(f.readTableLayout(text, format))
	}
	return f.readError(f.layout.bind(f.plan.wants(format)))
}

// readError puts the file's name to an error, if there is one.
func (f *File) readError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errLongRecord) {
		return f.lineError(f.blocks.pending.line, err)
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

func (f *File) lineError(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", f.name, line, cause)
}

// TitleLines returns the number of lines above the header, if any of them has text.
func (f *File) TitleLines() int { return f.titleLines }

// HeldBack returns the line from which Batches held text back for want of a line end, or 0.
func (f *File) HeldBack() int {
	r := &f.blocks
	if whole := r.wholeRecords(); r.atEnd() && hasRow(r.pending.text[len(whole):]) {
		return r.pending.line + countLines(whole)
	}
	return 0
}

// ReadsValues reports whether a value or an item is read from each row.
func (f *File) ReadsValues() bool { return f.layout != nil && f.layout.readsValues() }

// CountsOnly reports whether the file has rows that are merely counted.
func (f *File) CountsOnly() bool { return f.layout != nil && !f.ReadsValues() }

// Batches passes the rest of the file to emit, in order. At a bad row it emits the rows before it,
// and returns a *RowError. When ctx ends it emits the whole rows that it has read.
func (f *File) Batches(ctx context.Context, emit func(*Batch)) error {
	if f.layout == nil {
		return nil
	}
	const maxEncoders = 6
	encoders := min(runtime.GOMAXPROCS(0)+1, maxEncoders)
	idle, busy := make(chan *encoder, encoders), make(chan *encoder, encoders)
	for range encoders {
		idle <- newEncoder(f)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var readErr, rowErr error
	go func() {
		defer close(busy)
		readErr = f.deal(ctx, idle, busy)
	}()
	for e := range busy {
		if batch := <-e.done; rowErr == nil {
			if rowErr = f.emitBlock(e, batch, emit); rowErr != nil {
				stop()
			}
		}
		idle <- e
	}
	if err := cmp.Or(rowErr, readErr); err != nil {
		return err
	}
	// All that the blocks leave of the whole records is a last row of totals.
	if rest := f.blocks.wholeRecords(); len(rest) > 0 {
		emit(&Batch{Skipped: Skipped{Totals: Finding{1, f.name, f.blocks.pending.line}}, End: f.taken.mark})
		f.blocks.discard(len(rest))
	}
	return nil
}

// emitBlock emits the first batch of an encoder's block, and any more that the block needs.
func (f *File) emitBlock(e *encoder, batch *Batch, emit func(*Batch)) error {
	for ; ; batch = e.encode(e.rest) {
		f.taken.advance(e.used)
		batch.End, batch.Unended = f.End()
		if emit(batch); e.stopped != nil || len(e.rest.text) == 0 {
			return e.stopped
		}
	}
}

// deal gives each block to an idle encoder, and queues the encoders in the order of their blocks.
func (f *File) deal(ctx context.Context, idle <-chan *encoder, busy chan<- *encoder) error {
	for {
		e := <-idle
		b, err := f.blocks.next(ctx, e.spare)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.readError(err)
		}
		e.spare = b.text
		go func() { e.done <- e.encode(b) }()
		busy <- e
	}
}
