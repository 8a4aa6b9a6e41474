package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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
	text := fmt.Appendf(nil, "%q %q %q", columns, labels, o.Set)
	var filters []string
	for _, filter := range o.Keep {
		filters = append(filters, fmt.Sprintf(" keep %q %q", foldName(filter.column), filter.condition))
	}
	slices.Sort(filters)
	text = append(text, strings.Join(filters, "")...)
	for _, rewrite := range o.Rewrites {
		// A rewrite of a number or a time only mends how it is written.
		if column := foldName(rewrite.column); column == "" || column == foldName(o.Item) || !slices.Contains(columns, column) {
			text = fmt.Appendf(text, " rewrite %q %q %q", column, rewrite.pattern, rewrite.template)
		}
	}
	return xxh3.Hash(text)
}

// Start is the first rows of a file.
type Start []byte

// Start returns the first rows, which are empty if the file has none yet. Call it before Compare,
// Resume and Batches.
func (r *Reader) Start(ctx context.Context) (Start, error) {
	const longest = 64 << 10
	text, err := r.blocks.peek(ctx, hasRow)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, r.readError(err)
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
func (r *Reader) Compare(ctx context.Context, mark Mark) (Match, error) {
	blocks := &r.blocks
	for r.taken.length < mark.Length && (len(blocks.pending.text) > 0 || blocks.err == nil) {
		// A CR at the end may yet turn into LF.
		settled := blocks.pending.text
		if blocks.err == nil {
			settled = bytes.TrimSuffix(settled, []byte{'\r'})
		}
		if blocks.err == nil && len(settled) <= maxRecord+blocks.size {
			settled = settled[:min(len(settled), blocks.watchedLength())]
		}
		r.pass(int(min(uint64(len(settled)), mark.Length-r.taken.length)))
		if r.taken.length < mark.Length && blocks.err == nil {
			blocks.read(ctx)
		}
	}
	if r.Passed() != mark {
		if blocks.atEnd() {
			return Differs, nil
		}
		return Differs, r.readError(blocks.err)
	}
	_, err := blocks.peek(ctx, func(whole []byte) bool { return hasRow(blocks.ready(whole)) })
	restOfRow, _ := firstLine(blocks.pending.text)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Differs, r.readError(err)
	case hasRow(restOfRow):
		return RowGrew, nil
	case err != nil:
		return Ends, nil
	default:
		return Continues, nil
	}
}

// Resume is Compare, after which Batches goes on from the line after the mark.
func (r *Reader) Resume(ctx context.Context, mark Mark) (Match, error) {
	match, err := r.Compare(ctx, mark)
	if match != Differs {
		_, length := firstLine(r.blocks.pending.text)
		r.taken.mark = mark
		r.taken.advance(r.blocks.pending.text[:length])
		r.blocks.discard(length)
	}
	return match, err
}

// End returns the mark of the last row that has been taken, and whether that row had no line end.
func (r *Reader) End() (mark Mark, unended bool) {
	return r.taken.mark, r.taken.length == r.taken.mark.Length
}

// Passed returns the mark of all the text that has been taken.
func (r *Reader) Passed() Mark { return Mark{r.taken.length, r.taken.hash.Sum64()} }

// Line returns the number of the next line.
func (r *Reader) Line() int { return r.blocks.pending.line }

func (r *Reader) pass(n int) {
	r.taken.write(r.blocks.pending.text[:n])
	r.blocks.discard(n)
}
