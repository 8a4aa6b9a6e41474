package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/wire"
)

const (
	// MaxRows is the limit on a body's rows, which is that of a batch.
	MaxRows = 1_000_000
	maxLine = 1 << 20
)

// ErrTooLarge is the error for a body that has too many rows, or whose batches pass the caller's limit.
var ErrTooLarge = errors.New("the body's rows are too large")

var errLongLine = fmt.Errorf("a row is over the limit of %d MiB", maxLine>>20)

// Rows is what a body has for a feed's summaries.
type Rows struct {
	// Of its Records, one summary at least left out Skipped.
	Records, Skipped uint64
	// Parts has one for each summary.
	Parts []Part
	// Bytes is the size of all the batches.
	Bytes int64
}

// Part is one summary's rows.
type Part struct {
	Batches []wire.Batch
	Rows    uint64
	Skipped rows.Skipped
}

// Cause says why rows were skipped, if any were.
func (p *Part) Cause() string {
	switch skipped := &p.Skipped; {
	case skipped.FirstBad != nil:
		return skipped.FirstBad.Error()
	case skipped.MissingNumber > 0:
		return "a row lacks a number"
	case skipped.EmptyItem > 0:
		return "a row lacks its item"
	default:
		return ""
	}
}

// Unreadable reports whether there are rows, and each is bad for every summary.
func (r *Rows) Unreadable() bool {
	for _, part := range r.Parts {
		if part.Skipped.Bad < r.Records {
			return false
		}
	}
	return r.Records > 0
}

// Read returns the rows of a request's body, as batches of up to maxBytes in all. The same body gives
// the same batches. For a feed of spans it is an OTLP export request, in protobuf.
func (f *Feed) Read(ctx context.Context, body []byte, maxBytes int64) (*Rows, error) {
	result, plan := &Rows{Parts: make([]Part, len(f.Summaries))}, f.Plan()
	if f.Source == Spans {
		lines, stop := spanLines(body, plan.Columns())
		defer stop()
		return result, result.read(ctx, "span", lines, plan, maxBytes)
	}
	if plan.Format == rows.JSONLines || plan.Format == rows.JSON {
		body = asJSONLines(body, plan.Format != rows.JSONLines)
		plan.Format = rows.JSONLines
	}
	body, long := dropLongLines(body)
	if long > 0 {
		result.Records, result.Skipped = long, long
		for i := range result.Parts {
			result.Parts[i].Skipped = rows.Skipped{Bad: long, FirstBad: errLongLine}
		}
	}
	return result, result.read(ctx, "body", rows.Decode(bytes.NewReader(body), plan.Encoding), plan, maxBytes)
}

func (r *Rows) read(ctx context.Context, name string, text io.Reader, plan *rows.Plan, maxBytes int64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	reader, err := rows.NewReader(ctx, name, rows.ReadySource{Text: text}, rows.Lines, plan)
	if err != nil {
		return err
	}
	err = reader.Batches(ctx, func(batch *rows.Batch) {
		r.add(batch)
		if r.Records > MaxRows || r.Bytes > maxBytes {
			stop(ErrTooLarge)
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (r *Rows) add(batch *rows.Batch) {
	r.Records += batch.Records
	r.Skipped += batch.SkippedRecords
	for i, own := range batch.Parts {
		part := &r.Parts[i]
		part.Skipped.Add(own.Skipped)
		if own.Rows > 0 {
			part.Rows += uint64(own.Rows)
			part.Batches = append(part.Batches, own.Encoded)
			r.Bytes += int64(len(own.Encoded))
		}
	}
}

// asJSONLines gives a line to each object of a body that is one JSON document, as shippers send by
// default. With anyArray it does so for elements of any type.
func asJSONLines(body []byte, anyArray bool) []byte {
	document := bytes.TrimSpace(body)
	if !json.Valid(document) {
		return body
	}
	lines := make([]byte, 0, len(document)+1)
	addLine := func(_, value gjson.Result) bool {
		start := len(lines)
		lines = append(lines, value.Raw...)
		for i := start; i < len(lines); i++ {
			if lines[i] == '\n' || lines[i] == '\r' {
				lines[i] = ' '
			}
		}
		lines = append(lines, '\n')
		return true
	}
	whole := gjson.ParseBytes(document)
	if first := whole.Get("0"); whole.IsArray() && (anyArray || first.IsObject() || !first.Exists()) {
		whole.ForEach(addLine)
	} else {
		addLine(gjson.Result{}, whole)
	}
	return lines
}

// dropLongLines leaves out the lines that would end the reading of a body, and counts them.
func dropLongLines(body []byte) (kept []byte, dropped uint64) {
	if len(body) <= maxLine {
		return body, 0
	}
	from, at := 0, 0
	for line := range bytes.Lines(body) {
		if len(line) > maxLine {
			kept = append(kept, body[from:at]...)
			from = at + len(line)
			dropped++
		}
		at += len(line)
	}
	if dropped == 0 {
		return body, 0
	}
	return append(kept, body[from:]...), dropped
}
