package input

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// linger is how long the text of a pipe waits for more, so that it is sent within a second.
const linger = 500 * time.Millisecond

// source fills a buffer with UTF-8 text. It stops short at an error, or when a pipe is slow.
type source interface {
	fill(ctx context.Context, buffer []byte) (int, error)
}

func newSource(ctx context.Context, r io.Reader) source {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return fileSource{decode(r)}
		}
	}
	pipe := &pipeSource{chunks: make(chan []byte)}
	go pipe.pump(ctx, r)
	return pipe
}

// decode honours a byte-order mark. Text that cannot have one bypasses the decoder, which would
// copy it twice and hold back a first line of two bytes.
func decode(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] >= 0xEF {
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
	}
	return buffered
}

type fileSource struct{ text io.Reader }

func (s fileSource) fill(ctx context.Context, buffer []byte) (filled int, err error) {
	for err = ctx.Err(); err == nil && filled < len(buffer); {
		var n int
		n, err = s.text.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

// pipeSource reads in a goroutine of its own, because a read cannot be given a time limit.
type pipeSource struct {
	chunks chan []byte
	// err is why chunks was closed.
	err  error
	rest []byte
}

// pump takes turns with two buffers: once one is received, the other has been used up.
func (s *pipeSource) pump(ctx context.Context, r io.Reader) {
	const pipeCapacity = 64 << 10
	defer close(s.chunks)
	text := decode(r)
	for buffer, spare := make([]byte, pipeCapacity), make([]byte, pipeCapacity); s.err == nil; buffer, spare = spare, buffer {
		var n int
		n, s.err = text.Read(buffer)
		select {
		case s.chunks <- buffer[:n]:
		case <-ctx.Done():
			s.err = ctx.Err()
		}
	}
}

func (s *pipeSource) fill(ctx context.Context, buffer []byte) (int, error) {
	var due <-chan time.Time
	for filled := 0; ; {
		n := copy(buffer[filled:], s.rest)
		if s.rest, filled = s.rest[n:], filled+n; filled == len(buffer) {
			return filled, nil
		}
		if filled > 0 && due == nil {
			due = time.After(linger)
		}
		var open bool
		select {
		case s.rest, open = <-s.chunks:
			if !open {
				return filled, s.err
			}
		case <-due:
			return filled, nil
		case <-ctx.Done():
			return filled, ctx.Err()
		}
	}
}
