package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

const (
	// blockSize is about how much text makes a batch.
	blockSize = 256 << 10
	maxRecord = 1 << 20
)

var errLongRecord = fmt.Errorf("the row is over the limit of %d MiB; check that the file is text with line ends", maxRecord>>20)

// Source fills a buffer with UTF-8 text. It stops short at an error, or when it would wait long for more.
type Source interface {
	Fill(ctx context.Context, buffer []byte) (int, error)
}

// ReadySource is the Source of text that is all there, so that reading it never waits long.
type ReadySource struct {
	Text io.Reader
	// Again, if set, returns the same text from its start.
	Again func() io.Reader
}

// Fill implements Source.
func (s ReadySource) Fill(ctx context.Context, buffer []byte) (filled int, err error) {
	for err = ctx.Err(); err == nil && filled < len(buffer); {
		var n int
		n, err = s.Text.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

// block is whole records.
type block struct {
	text []byte
	// line is the number of its first line, from 1.
	line int
}

// blockReader cuts a source into blocks. In them every line but a file's last ends with LF or CRLF.
type blockReader struct {
	source   Source
	syntax   syntax
	size     int
	holdBack bool
	// cutWaiting, if set, cuts from whole records those at the end that must wait for what follows.
	cutWaiting func([]byte) []byte
	watchers   []*watched

	// pending is the text read but not yet taken.
	pending block
	// err is why the source ended.
	err error
}

// read adds to the pending text.
func (r *blockReader) read(ctx context.Context) {
	old := len(r.pending.text)
	text := slices.Grow(r.pending.text, r.size)
	var n int
	n, r.err = r.source.Fill(ctx, text[old:old+r.size])
	r.pending.text = text[:old+n]
	replaceLoneCRs(r.pending.text[max(old-1, 0):])
	r.showWatchers()
}

// replaceLoneCRs turns each CR that ends a line by itself into LF. It leaves one at the very end,
// where LF may yet follow.
func replaceLoneCRs(text []byte) {
	for {
		at := bytes.IndexByte(text, '\r')
		if at < 0 || at == len(text)-1 {
			return
		}
		if text[at+1] != '\n' {
			text[at] = '\n'
		}
		text = text[at+1:]
	}
}

func (r *blockReader) atEnd() bool { return errors.Is(r.err, io.EOF) }

// wholeRecords returns the pending text, less a record that may go on.
func (r *blockReader) wholeRecords() []byte {
	text := r.pending.text
	if r.atEnd() && !r.holdBack {
		return text
	}
	return text[:r.syntax.whole(text[:bytes.LastIndexByte(text, '\n')+1])]
}

// pendingRecords yields the whole records that have been read, and leaves them pending.
func (r *blockReader) pendingRecords() iter.Seq2[*record, error] {
	return records(r.syntax, block{r.wholeRecords(), r.pending.line})
}

// ready returns whole records without those that must wait for what follows.
func (r *blockReader) ready(whole []byte) []byte {
	whole = r.decided(whole)
	if r.cutWaiting == nil {
		return whole
	}
	return r.cutWaiting(whole)
}

// peek reads until the whole records are enough, and returns them. With an error, such as io.EOF,
// it returns what there is.
func (r *blockReader) peek(ctx context.Context, enough func([]byte) bool) ([]byte, error) {
	for {
		switch text := r.wholeRecords(); {
		case enough(text):
			return text, nil
		case r.err != nil:
			return text, r.err
		// Text that waits for a watcher has a limit of its own.
		case len(r.pending.text)-len(text)+len(r.decided(text)) > maxRecord+r.size:
			return text, &placedError{r.pending.line, errLongRecord}
		}
		r.read(ctx)
	}
}

// discard drops the first n pending bytes.
func (r *blockReader) discard(n int) {
	r.pending.line += countLines(r.pending.text[:n])
	r.pending.text = r.pending.text[n:]
	for _, w := range r.watchers {
		w.seen = max(0, w.seen-n)
		w.line = max(w.line, r.pending.line)
	}
}

func (r *blockReader) discardLines(n int) { r.discard(lengthOfLines(r.pending.text, n)) }

// next returns the next block, or io.EOF. It takes over spare, the text of an earlier block.
func (r *blockReader) next(ctx context.Context, spare []byte) (block, error) {
	var text []byte
	_, err := r.peek(ctx, func(whole []byte) bool {
		text = r.ready(whole)
		return len(text) > 0
	})
	if err != nil {
		return block{}, err
	}
	taken := block{text, r.pending.line}
	r.discard(len(text))
	r.pending.text = append(spare[:0], r.pending.text...)
	return taken, nil
}
