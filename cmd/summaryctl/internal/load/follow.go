package load

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/summaryd/summaryd/internal/rows"
)

func (r *reader) addNamed(file *diskFile) {
	r.namedPaths[file.Path] = file
	if file.Inode != 0 {
		r.namedInodes[file.Inode] = file
	}
	if r.directories[file.Dir] == nil {
		r.directories[file.Dir] = &directory{name: filepath.Dir(file.name)}
	}
}

// fetchPlaces asks where the producer left off, and keeps the summary from forgetting what this run needs.
func (r *reader) fetchPlaces(ctx context.Context) error {
	if len(r.namedPaths) > maxFiles && !r.Again {
		return fmt.Errorf("a summary remembers %d files, so a load of %d could not be resumed; "+
			"load fewer at a time, or give --again, which counts each from the start", maxFiles, len(r.namedPaths))
	}
	name, err := r.producerName()
	if err != nil {
		return err
	}
	if r.producer, err = fetchProducer(ctx, r.Job, name); err != nil {
		return err
	}
	if r.Reload {
		r.ordinary = r.producer
		if r.producer, err = r.fetchReloader(ctx); err != nil {
			return err
		}
	}
	for _, p := range r.producer.endangered(len(r.Paths)) {
		if r.namedInodes[p.File.Inode] != nil || r.namedPaths[p.File.Path] != nil {
			r.renew(p)
		}
	}
	// The list expires once nothing is sent to it, and the places of files do not.
	for _, p := range r.producer.listed {
		r.parcels <- r.stamp(r.newParcel(), p, p.shares[0], p.cursor)
	}
	return nil
}

// renew sends a place as it is, so that the summary has seen it last.
func (r *reader) renew(p *place) {
	for _, s := range p.shares {
		r.parcels <- r.stamp(r.newParcel(), p, s, s.stored)
	}
}

// follow finds the place of a file, or begins one, and moves the file there.
func (r *reader) follow(ctx context.Context, file *openFile) (err error) {
	if file.start, err = file.Start(ctx); err != nil {
		return err
	}
	var h holding
	switch {
	case r.Again || len(file.start) == 0:
	case file.disk == nil:
		h, err = r.recognizePipe(ctx, file)
	default:
		h, err = r.recognize(ctx, file)
	}
	if err == nil && file.disk != nil && !r.Again && !r.Reload {
		err = r.checkRotation(ctx, file.disk, h.place)
	}
	switch {
	case err != nil:
		return err
	case h.place != nil:
		return r.resume(ctx, file, h)
	case len(file.start) == 0:
		return nil
	default:
		return r.begin(ctx, file)
	}
}

// begin starts a file that goes on from no place.
func (r *reader) begin(ctx context.Context, file *openFile) error {
	if file.Passed().Length > 0 {
		isCopy, err := r.isEarlierCopy(ctx, file)
		if err != nil {
			return err
		}
		if isCopy {
			r.passOver(file)
			return nil
		}
		if err := r.rewind(ctx, file); err != nil {
			return err
		}
	}
	r.noteChange(file)
	file.place = r.producer.begin(file.start.FirstRow(), file.stat())
	r.beginDeal(file.place)
	return nil
}

// passOver ends a file that has no new rows.
func (r *reader) passOver(file *openFile) {
	file.counted = true
	r.unchanged = append(r.unchanged, file.name)
	r.finish(file, nil)
}

// recognizePipe has only the rows to go by, and cannot read them twice.
func (r *reader) recognizePipe(ctx context.Context, file *openFile) (holding, error) {
	p := newest(r.producer.byFirstRow[file.start.FirstRow()])
	if p == nil {
		return holding{}, nil
	}
	match, err := file.Compare(ctx, p.Mark)
	if err == nil && (match == rows.Differs || match == rows.RowGrew && !r.Resume) {
		err = fmt.Errorf("%s: its rows have changed since they were counted, or it is another file with the same first row; "+
			"restore it, or count all of it with --again", file.name)
	}
	return holding{p, match}, err
}

// noteChange says why a file that has been loaded before counts from its start.
func (r *reader) noteChange(file *openFile) {
	last := newest(r.producer.byPath[file.stat().Path])
	if !r.Again && last != nil && last.Mark.Length > 0 {
		r.Notef("%s: it is not the file that was counted under that name, or its counted rows have changed; counting it as a new file.", file.name)
	}
}

// resume moves a file to its place, or to the share of it that is furthest behind.
func (r *reader) resume(ctx context.Context, file *openFile, h holding) error {
	p := h.place
	behind, err := r.resumeDeal(p)
	if err != nil {
		return fmt.Errorf("%s: %w", file.name, err)
	}
	file.place = p
	p.FirstRow = file.start.FirstRow()
	if file.disk != nil && !r.isSpareCopy(ctx, file.disk, h) {
		r.producer.attach(p, file.disk.stat)
	}
	if h.match == rows.Ends && behind.Mark == p.Mark {
		r.passOver(file)
		return nil
	}
	p.Mark, p.Rows, p.Unended = behind.Mark, behind.Rows, behind.Unended
	if file.Passed().Length > p.Mark.Length {
		if err := r.rewind(ctx, file); err != nil {
			return err
		}
	}
	if p.Mark.Length > 0 {
		switch match, err := file.Resume(ctx, p.Mark); {
		case err != nil:
			return err
		case match == rows.Differs:
			return fmt.Errorf("%s: it changed while it was being read; run the command again", file.name)
		}
		p.Mark, p.Unended = file.End()
		r.Notef("%s: going on from line %d; the rows above it are counted already.", file.name, file.Line())
	}
	return nil
}

// isSpareCopy reports whether a file adds nothing to an original that is still there, and so keeps the place.
func (r *reader) isSpareCopy(ctx context.Context, file *diskFile, h holding) bool {
	if h.match != rows.Ends || file.Path == h.File.Path || file.sameInode(h.File) {
		return false
	}
	original, _ := r.findOriginal(ctx, h.place)
	return original != nil
}
