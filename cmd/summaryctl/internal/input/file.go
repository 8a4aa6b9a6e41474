package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
)

// File is an input whose header has been read.
type File struct {
	name   string
	plan   *Plan
	blocks blockReader
	// layout is nil for a table with no rows, not even a header.
	layout *layout
	taken  progress
	// titleLines counts the lines above the header.
	titleLines int
}

// Open reads the start of r and finds the plan's columns. The name gives the format, unless the plan
// does, and appears in messages. A read of a pipe may be outstanding until ctx ends.
func Open(ctx context.Context, name string, r io.Reader, plan *Plan) (*File, error) {
	return open(ctx, name, newSource(ctx, r), plan, blockSize)
}

func open(ctx context.Context, name string, s source, plan *Plan, size int) (*File, error) {
	f := &File{name: name, plan: plan, taken: newProgress()}
	f.blocks = blockReader{source: s, syntax: lineSyntax{}, size: size, holdBack: plan.HoldBack, pending: block{line: 1}}
	text, err := f.blocks.peek(ctx, hasRow)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, f.readError(err)
	}
	if bytes.IndexByte(text[:min(len(text), 512)], 0) >= 0 {
		return nil, fmt.Errorf("%s: it has zero bytes, so it is not UTF-8 text; unpack it, or save it as UTF-8", name)
	}
	if err := f.readLayout(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func (f *File) readLayout(text []byte) error {
	format := cmp.Or(f.plan.Format, formatOf(f.name))
	if f.plan.Format == "" && format != TSV && f.plan.Delimiter != 0 {
		format = CSV
	}
	switch format {
	case Lines:
		f.layout = &layout{format: format, syntax: lineSyntax{}, least: 1, most: 1}
	case AccessLog:
		width := len(accessLogColumns)
		f.layout = &layout{format: format, syntax: accessLogSyntax{}, names: accessLogColumns, least: width, most: width}
	default:
		if !hasRow(text) {
			return nil
		}
		if err := f.readTableLayout(text, format); err != nil {
			return err
		}
	}
	f.blocks.syntax = f.layout.syntax
	return f.layout.bind(f.plan.wants(format))
}

func (f *File) readTableLayout(text []byte, format Format) error {
	start := findTable(text, format, f.plan)
	if start.least == 0 {
		return errors.New("its first lines hold no row with a field in it; check the quotes and --format")
	}
	f.layout = &start.layout
	if f.plan.NoHeader {
		f.layout.least = f.layout.most
		return nil
	}
	if above := text[:start.from]; hasRow(above) {
		f.titleLines = countLines(above)
	}
	f.blocks.discard(start.to)
	return nil
}

func (f *File) readError(err error) error {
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
	if f.blocks.atEnd() && hasRow(f.blocks.pending.text) {
		return f.blocks.pending.line
	}
	return 0
}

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
			batch.End = f.taken.advance(e.text[:e.used])
			emit(batch)
			if rowErr = e.stopped; rowErr != nil {
				stop()
			}
		}
		idle <- e
	}
	return cmp.Or(rowErr, readErr)
}

// deal gives each block to an idle encoder, and queues the encoders in the order of their blocks.
func (f *File) deal(ctx context.Context, idle <-chan *encoder, busy chan<- *encoder) error {
	for {
		e := <-idle
		b, err := f.blocks.next(ctx, e.text)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return f.readError(err)
		}
		go func() { e.done <- e.encode(b) }()
		busy <- e
	}
}
