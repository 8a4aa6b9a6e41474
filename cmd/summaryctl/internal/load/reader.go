package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// reader turns a job's files into parcels.
type reader struct {
	Job
	parcels  chan<- *parcel
	producer *producer
	idPrefix string
	made     int
	skipped  input.Skipped
}

// openFile is an input and the means to close it.
type openFile struct {
	*input.File
	io.Closer
	name string
	// place is nil without a producer, or while the file has no row.
	place *place
}

func (r *reader) readAll(ctx context.Context) error {
	// A mistyped name is found before any row is counted.
	for _, path := range r.Paths {
		if _, err := os.Stat(path); path != "-" && err != nil {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
	}
	read := r.readFresh
	if r.Producer != "" {
		read = r.readAsProducer
	}
	if err := read(ctx); err != nil {
		return err
	}
	if r.made == 0 && r.Create != nil {
		r.parcels <- &parcel{request: &summaryv1.UpdateRequest{Name: r.Name, Spec: r.Create}}
	}
	return nil
}

func (r *reader) readFresh(ctx context.Context) error {
	for _, path := range r.Paths {
		file, err := r.open(ctx, path)
		if err != nil {
			return err
		}
		if err := errors.Join(r.read(ctx, file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) open(ctx context.Context, path string) (*openFile, error) {
	file, text := &openFile{name: "stdin", Closer: io.NopCloser(nil)}, r.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		file, text = &openFile{name: path, Closer: opened}, opened
	}
	var err error
	if file.File, err = input.Open(ctx, file.name, text, r.Plan); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if titles := file.TitleLines(); titles > 0 {
		r.Notef("%s: the header is on line %d; the text above it is not counted.", file.name, titles+1)
	}
	return file, nil
}

func (r *reader) read(ctx context.Context, file *openFile) error {
	err := file.Batches(ctx, func(batch *input.Batch) {
		r.skipped.Add(batch.Skipped)
		if batch.Rows == 0 {
			return
		}
		request := &summaryv1.UpdateRequest{Name: r.Name, Spec: r.Create, Batch: batch.Message()}
		if r.made++; r.producer != nil {
			r.producer.stamp(request, file.place, batch)
		} else {
			request.RequestId = r.idPrefix + strconv.Itoa(r.made)
		}
		r.parcels <- &parcel{request: request, file: file.name, batch: batch, rows: batch.Rows}
	})
	if line := file.HeldBack(); err == nil && line > 0 {
		r.Notef("%s:%d: held back the last row, which has no line end yet; --final counts it.", file.name, line)
	}
	return err
}
