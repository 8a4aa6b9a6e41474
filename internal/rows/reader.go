package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Reader reads the rows of one input, whose header it has passed.
type Reader struct {
	name   string
	plan   *Plan
	format Format
	blocks blockReader
	// layout is nil for an input that names its own columns, and has no rows, not even a header.
	layout *layout
	// decimal is the plan's, or what the first rows show.
	decimal Decimal
	// audit is set if the layout has totals.
	audit *audit
	// hint names the options that the first line seems to need. It may be nil.
	hint  *hint
	taken progress
	// titleLines counts the lines above the header.
	titleLines int
}

// NewReader reads the start of an input, and finds the plan's columns. The name appears in messages.
// The format is the likely one, which the plan may overrule.
func NewReader(ctx context.Context, name string, source Source, format Format, plan *Plan) (*Reader, error) {
	return newReader(ctx, name, source, format, plan, blockSize)
}

func newReader(ctx context.Context, name string, source Source, format Format, plan *Plan, size int) (*Reader, error) {
	r := &Reader{name: name, plan: plan, format: plan.formatOr(format), decimal: plan.Decimal, taken: newProgress()}
	var again func() Source
	switch ready, _ := source.(ReadySource); {
	case r.format == JSON:
		source = &arraySource{source: source}
	case ready.Again != nil:
		again = func() Source { return ReadySource{Text: ready.Again()} }
	case r.format.isTable() && !plan.NoGuessing && !plan.KeepTotals:
		kept := &recording{source: source, room: longestRecording}
		source, again = kept, func() Source { return replay{kept} }
	}
	r.blocks = blockReader{source: source, syntax: plan.wrap(lineSyntax{}), size: size, holdBack: plan.HoldBack, pending: block{line: 1}}
	if err := r.readLayout(ctx); err != nil || r.layout == nil {
		return r, err
	}
	r.blocks.syntax = plan.wrap(r.layout.syntax)
	r.addEnvelopeTimes()
	if !plan.NoGuessing {
		if err := r.inferFromFirstRows(); err != nil {
			return nil, r.readError(err)
		}
	}
	if r.layout.hasTotals {
		r.audit = newAudit(r, again())
		r.blocks.cutWaiting = r.beforeTotals
	} else if kept, ok := source.(*recording); ok {
		kept.stop()
	}
	r.watchTimes()
	return r, r.checkFirstRows()
}

// readLayout has the format look at the first lines, with no envelopes or comments.
func (r *Reader) readLayout(ctx context.Context) error {
	var start []byte
	var firstBad error
	_, err := r.blocks.peek(ctx, func(whole []byte) bool {
		start, firstBad = r.plan.bareLines(whole)
		rows := start
		if r.format.isTable() {
			_, rows = cutSeparator(start)
		}
		return hasRow(rows) || firstBad != nil && !r.plan.SkipBad
	})
	if !r.plan.NoGuessing {
		if err := checkIsText(r.blocks.pending.text); err != nil {
			return r.readError(err)
		}
		if hasRow(start) {
			r.hint = r.plan.hintFor(start, r.format)
		} else {
			r.hint = r.plan.hintFor(r.blocks.pending.text, r.format)
		}
	}
	switch {
	case firstBad != nil && !hasRow(start):
		return r.readError(r.hint.addTo(firstBad))
	case err != nil && !errors.Is(err, io.EOF):
		return r.readError(r.hint.addTo(err))
	}
	read := formats[r.format]
	switch {
	case r.plan.LogFormat != nil:
		read = (*Reader).readLogFormatLayout
	case r.plan.Pattern != nil:
		read = (*Reader).readPatternLayout
	}
	return r.readError(r.hint.addTo(read(r, start)))
}

// addEnvelopeTimes places rows that have no time of their own by that of their envelopes.
func (r *Reader) addEnvelopeTimes() {
	for part, plan := range r.plan.each() {
		hasTime := slices.ContainsFunc(r.layout.columns, func(c column) bool { return c.part == part && c.role == timeRole })
		if r.plan.Unwrap != "" && plan.Time == "" && plan.hasTimeBuckets() && !hasTime {
			r.layout.columns = append(r.layout.columns, column{want: want{role: timeRole, part: part}, field: envelopeTimeField})
		}
	}
}

// watchTimes follows each column whose times can depend on the rows around them.
func (r *Reader) watchTimes() {
	for i, c := range r.layout.columns {
		plan := r.plan.each()[c.part]
		if c.role == timeRole && (plan.Year != 0 || plan.Zone != nil && plan.Zone != time.UTC) {
			r.layout.columns[i].order = newTimeOrder(r, c)
			r.blocks.addWatcher(r.layout.columns[i].order)
		}
	}
}

// checkFirstRows refuses an input whose first rows can be read in two ways, before any is counted.
func (r *Reader) checkFirstRows() error {
	if r.plan.SkipBad || r.plan.NoGuessing {
		return nil
	}
	whole := r.blocks.wholeRecords()
	ready := r.blocks.ready(whole)
	e := newEncoder(r)
	e.rest = block{ready, r.blocks.pending.line}
	for len(e.rest.text) > 0 && e.stopped == nil {
		e.encode(e.rest)
	}
	if e.stopped == nil && r.blocks.atEnd() {
		e.encodeLastRow(block{whole[len(ready):], e.rest.line})
	}
	if _, ok := errors.AsType[ambiguity](e.stopped); ok {
		return e.stopped
	}
	return nil
}

// readError puts the file's name to an error, if there is one.
func (r *Reader) readError(err error) error {
	placed, isPlaced := errors.AsType[*placedError](err)
	switch {
	case err == nil:
		return nil
	case isPlaced:
		return r.lineError(placed.line, placed.error)
	default:
		return fmt.Errorf("%s: %w", r.name, err)
	}
}

func (r *Reader) lineError(line int, cause error) error {
	if r.format == JSON {
		return fmt.Errorf("%s: element %d: %w", r.name, line, cause)
	}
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
