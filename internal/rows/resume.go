package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"

	"github.com/zeebo/xxh3"
)

// Mark is a place in a file: the length and checksum of the text from the header to there. It
// stops short of the last row's line end, which a writer may add later.
type Mark struct{ Length, Sum uint64 }

// Match is how a file compares with the text that a mark was made of.
type Match int

const (
	// Differs means that the file does not start with that text.
	Differs Match = iota
	// Ends means that no row follows it, but for one that is held back or is the totals.
	Ends
	// Continues means that more rows follow it.
	Continues
	// RowGrew means that its last row goes on.
	RowGrew
)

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

// advance takes more text, and moves the mark to its last row.
func (p *progress) advance(text []byte) {
	rows := bytes.TrimRight(text, "\r\n")
	p.write(rows)
	if len(rows) > 0 {
		p.mark = Mark{p.length, p.hash.Sum64()}
	}
	p.write(text[len(rows):])
}

// Selection returns a checksum of the options that pick, filter or label rows. It leaves out those
// that only say how the text is written, since a load that failed is run again with others.
func (o *Options) Selection() uint64 {
	labels := map[string]string{}
	for name, column := range o.LabelFrom {
		if foldName(column) != foldName(name) {
			labels[name] = foldName(column)
		}
	}
	timeColumn := o.Time
	if timeColumn == TimeOfArrival {
		timeColumn = ""
	}
	var columns []string
	for _, column := range []string{o.Value, o.Item, o.Weight, timeColumn, o.BinBy} {
		columns = append(columns, foldName(column))
	}
	// Summaries store this checksum, so an option that is added must leave it alone unless it is set.
	return xxh3.Hash(fmt.Appendf(nil, "%q %q %q", columns, labels, o.Set))
}

// Start is the first rows of a file.
type Start []byte

// Start returns the first rows, which are empty if the file has none yet. Call it before Compare,
// Resume and Batches.
func (f *File) Start(ctx context.Context) (Start, error) {
	const longest = 64 << 10
	text, err := f.blocks.peek(ctx, hasRow)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, f.readError(err)
	}
	blanks := len(text) - len(bytes.TrimLeftFunc(text, unicode.IsSpace))
	_, first := firstLine(text[blanks:])
	return slices.Clone(text[:min(len(text), max(longest, blanks+first))]), nil
}

// FirstRow returns a checksum of the first row, which neither growth nor renaming changes.
func (s Start) FirstRow() uint64 {
	row, _ := firstLine(trim(s))
	return xxh3.Hash(trim(row))
}

// Compare passes over the text up to a mark. It may be called again with a mark that is no shorter.
func (f *File) Compare(ctx context.Context, mark Mark) (Match, error) {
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
	if f.Passed() != mark {
		if r.atEnd() {
			return Differs, nil
		}
		return Differs, f.readError(r.err)
	}
	_, err := r.peek(ctx, func(whole []byte) bool { return hasRow(r.ready(whole)) })
	restOfRow, _ := firstLine(r.pending.text)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Differs, f.readError(err)
	case hasRow(restOfRow):
		return RowGrew, nil
	case err != nil:
		return Ends, nil
	default:
		return Continues, nil
	}
}

// Resume is Compare, after which Batches goes on from the line after the mark.
func (f *File) Resume(ctx context.Context, mark Mark) (Match, error) {
	match, err := f.Compare(ctx, mark)
	if match != Differs {
		_, length := firstLine(f.blocks.pending.text)
		f.taken.mark = mark
		f.taken.advance(f.blocks.pending.text[:length])
		f.blocks.discard(length)
	}
	return match, err
}

// End returns the mark of the last row that has been taken, and whether that row had no line end.
func (f *File) End() (mark Mark, unended bool) {
	return f.taken.mark, f.taken.length == f.taken.mark.Length
}

// Passed returns the mark of all the text that has been taken.
func (f *File) Passed() Mark { return Mark{f.taken.length, f.taken.hash.Sum64()} }

// Line returns the number of the next line.
func (f *File) Line() int { return f.blocks.pending.line }

func (f *File) pass(n int) {
	f.taken.write(f.blocks.pending.text[:n])
	f.blocks.discard(n)
}
