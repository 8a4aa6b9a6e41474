package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/wire"
)

// reader turns a job's files into parcels.
type reader struct {
	Job
	// opens is the plan that files are read by. If its batches have parts, part is the job's.
	opens   *rows.Plan
	part    int
	parcels chan<- *parcel
	// These are the regular files that the job names, and their directories, by the hashes of their paths or inodes.
	namedPaths, namedInodes map[uint64]*diskFile
	directories             map[uint64]*directory
	// producer is nil if nothing is to be remembered.
	producer *producer
	// ordinary is set in a reload. It has the places of the loads that take whole files.
	ordinary *producer
	began    time.Time
	run      uint64
	idPrefix string
	made     int
	// turn is the node that is next to get a row.
	turn uint32

	skipped   rows.Skipped
	doubts    rows.Doubts
	unchanged []string
	meter     meter
}

// openFile is an input and what it reads.
type openFile struct {
	*input.File
	name  string
	bytes io.Reader
	// opened is nil for standard input.
	opened *os.File
	// disk is nil for standard input, pipes and generated files.
	disk  *diskFile
	start rows.Start
	// place is nil if the file is not remembered, or has no row yet.
	place *place
	// counted is set once the file is known to have no new rows, and hasRows once it has given one.
	counted, hasRows bool
}

func (f *openFile) stat() stat {
	if f.disk == nil {
		return stat{}
	}
	return f.disk.stat
}

func (f *openFile) close() {
	if f.File != nil {
		f.Close()
	}
	if f.opened != nil {
		f.opened.Close()
	}
}

func newReader(job Job, plan *rows.Plan, part int, parcels chan<- *parcel) *reader {
	r := &reader{
		Job: job, opens: plan, part: part, parcels: parcels, began: time.Now(), idPrefix: rand.Text(),
		namedPaths: map[uint64]*diskFile{}, namedInodes: map[uint64]*diskFile{}, directories: map[uint64]*directory{},
	}
	r.run = xxh3.HashString(r.idPrefix)
	if len(job.Nodes) > 0 {
		r.Nodes, r.turn = orderNodes(job.Nodes)
	}
	return r
}

// prepare does all that comes before the first file.
func (r *reader) prepare(ctx context.Context) error {
	if err := r.checkPaths(); err != nil {
		return err
	}
	if r.Producer != "" || len(r.namedPaths) > 0 {
		if err := r.fetchPlaces(ctx); err != nil {
			return err
		}
	}
	return r.checkReload(ctx)
}

// checkPaths sizes the files, and so finds a mistyped name before any row is counted.
func (r *reader) checkPaths() error {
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
		if r.Remember && path != "-" && info.Mode().IsRegular() {
			file, err := statFile(path)
			if err != nil {
				return err
			}
			r.addNamed(file)
		}
	}
	return nil
}

// seek moves a file to its first row that is not yet counted.
func (r *reader) seek(ctx context.Context, file *openFile) error {
	if titles := file.TitleLines(); titles > 0 {
		r.Notef("%s: the header is on line %d; the text above it is not counted.", file.name, titles+1)
	}
	if r.CheckFile != nil {
		if err := r.CheckFile(ctx, file.Reader); err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
	}
	if r.Producer != "" || file.disk != nil {
		return r.follow(ctx, file)
	}
	return nil
}

func (r *reader) open(ctx context.Context, path string) (_ *openFile, err error) {
	file := &openFile{name: "stdin", bytes: r.Stdin}
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		file = &openFile{name: path, bytes: opened, opened: opened}
		if err := r.describe(file); err != nil {
			file.close()
			return nil, err
		}
	}
	if file.File, err = input.Open(ctx, file.name, file.bytes, r.opens); err != nil {
		file.close()
		return nil, err
	}
	return file, nil
}

// describe takes the stat of a file that is to be remembered. It asks the open file, since the path
// may be another's by now.
func (r *reader) describe(file *openFile) error {
	info, err := file.opened.Stat()
	if err != nil || r.producer == nil || !info.Mode().IsRegular() {
		return err
	}
	disk, err := statOpened(file.opened)
	if err == nil && !disk.generated {
		file.disk = disk
	}
	return err
}

// rewind goes back to the first row of a regular file.
func (r *reader) rewind(ctx context.Context, file *openFile) (err error) {
	if _, err := file.opened.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file.Close()
	file.File, err = input.Open(ctx, file.name, file.bytes, r.opens)
	return err
}

// take sends the job's rows of a batch.
func (r *reader) take(file *openFile, batch *rows.Batch) {
	if batch.Parts != nil {
		own := batch.Parts[r.part]
		own.End, own.Unended = batch.End, batch.Unended
		batch = own
	}
	r.skipped.Add(batch.Skipped)
	r.doubts.Add(batch.Doubts)
	if r.Progress != nil {
		r.Progress(r.meter.advance(file.bytes, batch.Rows))
	}
	switch {
	case batch.Rows > 0:
		file.hasRows = true
		r.send(file, batch)
	// While every row is skipped the place stays, so that the right flags can still count them.
	case file.hasRows && file.place != nil && batch.End != file.place.Mark:
		file.place.Mark, file.place.Unended = batch.End, batch.Unended
	}
}

// finish stores what has changed in a file's place since its last rows were sent.
func (r *reader) finish(file *openFile, err error) {
	r.meter.finishFile(file.bytes)
	if line := file.HeldBack(); err == nil && line > 0 {
		r.Notef("%s:%d: held back the last row, which has no line end yet; --final counts it.", file.name, line)
	}
	p := file.place
	if p == nil || p.Mark.Length == 0 || errors.Is(err, context.Canceled) {
		return
	}
	p.Stopped = err != nil
	for _, s := range p.shares {
		if s.stored != p.cursor && s.stored.Mark.Length <= p.Mark.Length {
			r.parcels <- r.stamp(r.newParcel(), p, s, p.cursor)
		}
	}
}

// newParcel returns a parcel that has no rows yet.
func (r *reader) newParcel() *parcel {
	r.made++
	return &parcel{Envelope: delivery.Envelope{Update: wire.StreamUpdate{Request: &summaryv1.UpdateRequest{Name: r.Name, Spec: r.Create}}}}
}
