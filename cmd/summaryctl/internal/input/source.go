package input

import (
	"cmp"
	"context"
	"io"
	"time"
)

const (
	// linger is how long the text of a pipe waits for more, so that it is sent within a second.
	linger = 500 * time.Millisecond

	pipeCapacity = 64 << 10
	// An interrupted load still takes what was written to its pipe before. That is within so many
	// chunks, and each comes within lastWait.
	lastChunks = 4
	lastWait   = 50 * time.Millisecond
)

// pipeSource reads in a goroutine of its own, because a read cannot be given a time limit.
type pipeSource struct {
	chunks chan []byte
	closed chan struct{}
	// err is why chunks was closed.
	err  error
	rest []byte
	// lateChunks counts the chunks asked for since an interruption.
	lateChunks int
}

// pump takes turns with two buffers: once one is received, the other has been used up.
func (s *pipeSource) pump(text io.Reader) {
	defer close(s.chunks)
	for buffer, spare := make([]byte, pipeCapacity), make([]byte, pipeCapacity); s.err == nil; buffer, spare = spare, buffer {
		var n int
		n, s.err = text.Read(buffer)
		select {
		case s.chunks <- buffer[:n]:
		case <-s.closed:
			return
		}
	}
}

func (s *pipeSource) Fill(ctx context.Context, buffer []byte) (int, error) {
	var due <-chan time.Time
	for filled := 0; ; {
		n := copy(buffer[filled:], s.rest)
		s.rest, filled = s.rest[n:], filled+n
		if filled == len(buffer) {
			return filled, nil
		}
		if ctx.Err() != nil {
			if !s.takeLate() {
				return filled, ctx.Err()
			}
			continue
		}
		if filled > 0 && due == nil {
			due = time.After(linger)
		}
		var open bool
		select {
		case s.rest, open = <-s.chunks:
			if !open {
				// The signal may have ended the writer too, in the middle of a row.
				return filled, cmp.Or(ctx.Err(), s.err)
			}
		case <-due:
			return filled, nil
		case <-ctx.Done():
		}
	}
}

// takeLate takes a chunk after an interruption, and reports whether there was one.
func (s *pipeSource) takeLate() (taken bool) {
	if s.lateChunks++; s.lateChunks <= lastChunks {
		select {
		case s.rest, taken = <-s.chunks:
		case <-time.After(lastWait):
		}
	}
	return taken
}
