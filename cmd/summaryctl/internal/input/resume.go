package input

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/zeebo/xxh3"
)

// ErrChanged means that a file no longer starts with the text that a mark was made of.
var ErrChanged = errors.New("its rows have changed since they were counted")

// Mark is a place in a file: the length and checksum of the text from the header to there. It
// stops short of the last row's line end, which a writer may add later.
type Mark struct{ Length, Sum uint64 }

// progress follows the text that has been taken from a file.
type progress struct {
	hash   *xxh3.Hasher
	length uint64
	mark   Mark
}

func newProgress() progress { return progress{hash: xxh3.New()} }

func (p *progress) write(text []byte) {
	_, _ = p.hash.Write(text) // A hash never fails.
	p.length += uint64(len(text))
}

// advance takes more text and returns the mark of its last row.
func (p *progress) advance(text []byte) Mark {
	rows := bytes.TrimRight(text, "\r\n")
	if p.write(rows); len(rows) > 0 {
		p.mark = Mark{p.length, p.hash.Sum64()}
	}
	p.write(text[len(rows):])
	return p.mark
}

// Identity returns a checksum of the first data row, which neither growth nor renaming changes.
// It reports false if the file has no such row yet. Call it before Resume and Batches.
func (f *File) Identity(ctx context.Context) (uint64, bool, error) {
	text, err := f.blocks.peek(ctx, hasRow)
	if errors.Is(err, io.EOF) {
		return 0, false, nil
	}
	if err != nil {
		return 0, false, f.readError(err)
	}
	row, _ := firstLine(trim(text))
	return xxh3.Hash(trim(row)), true, nil
}

// Resume passes over the rows up to a mark, or returns ErrChanged. Call it before Batches.
func (f *File) Resume(ctx context.Context, mark Mark) error {
	r := &f.blocks
	for f.taken.length < mark.Length && (len(r.pending.text) > 0 || r.err == nil) {
		// A CR at the end may yet turn into LF.
		settled := r.pending.text
		if r.err == nil {
			settled = bytes.TrimSuffix(settled, []byte{'\r'})
		}
		f.pass(int(min(uint64(len(settled)), mark.Length-f.taken.length)))
		if f.taken.length < mark.Length && r.err == nil {
			r.read(ctx)
		}
	}
	reached := Mark{f.taken.length, f.taken.hash.Sum64()}
	for r.err == nil && (len(r.pending.text) == 0 || string(r.pending.text) == "\r") {
		r.read(ctx)
	}
	if r.err != nil && !r.atEnd() {
		return f.readError(r.err)
	}
	restOfRow, length := firstLine(r.pending.text)
	if reached != mark || hasRow(restOfRow) {
		return f.readError(ErrChanged)
	}
	f.taken.mark = mark
	f.pass(length)
	return nil
}

func (f *File) pass(n int) {
	f.taken.write(f.blocks.pending.text[:n])
	f.blocks.discard(n)
}
