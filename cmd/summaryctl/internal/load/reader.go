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
	doubts   input.Doubts
	meter    meter
}

// openFile is an input and what it reads.
type openFile struct {
	*input.File
	name  string
	bytes io.Reader
	// opened is nil for standard input.
	opened *os.File
	// place is nil without a producer, or while the file has no row.
	place *place
}

func (f *openFile) close() {
	if f.File != nil {
		f.Close()
	}
	if f.opened != nil {
		f.opened.Close()
	}
}

func (r *reader) readAll(ctx context.Context) error {
	if err := r.survey(); err != nil {
		return err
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

// survey sizes the files, and so finds a mistyped name before any row is counted.
func (r *reader) survey() error {
	for _, path := range r.Paths {
		var info os.FileInfo
		var err error
		if path != "-" {
			info, err = os.Stat(path)
		} else if stdin, ok := r.Stdin.(*os.File); ok {
			info, err = stdin.Stat()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		}
		if info != nil && info.IsDir() {
			return fmt.Errorf("%s: it is a directory; name the files in it", path)
		}
		r.meter.expect(info)
	}
	return nil
}

func (r *reader) readFresh(ctx context.Context) error {
	for _, path := range r.Paths {
		file, err := r.open(ctx, path)
		if err != nil {
			return err
		}
		err = r.read(ctx, file)
		if file.close(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) open(ctx context.Context, path string) (*openFile, error) {
	file := &openFile{name: "stdin", bytes: r.Stdin}
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		file = &openFile{name: path, bytes: opened, opened: opened}
	}
	var err error
	if file.File, err = input.Open(ctx, file.name, file.bytes, r.Plan); err != nil {
		file.close()
		return nil, err
	}
	if titles := file.TitleLines(); titles > 0 {
		r.Notef("%s: the header is on line %d; the text above it is not counted.", file.name, titles+1)
	}
	return file, nil
}

func (r *reader) read(ctx context.Context, file *openFile) error {
	err := file.Batches(ctx, func(batch *input.Batch) {
		r.skipped.Add(batch.Skipped)
		r.doubts.Add(batch.Doubts)
		if r.Progress != nil {
			r.Progress(r.meter.advance(file.bytes, batch.Rows))
		}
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
	r.meter.finishFile(file.bytes)
	if line := file.HeldBack(); err == nil && line > 0 {
		r.Notef("%s:%d: held back the last row, which has no line end yet; --final counts it.", file.name, line)
	}
	return err
}
