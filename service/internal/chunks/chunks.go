// Package chunks carries a stream of bytes as a stream of messages.
package chunks

import (
	"bufio"
	"bytes"
	"io"
	"slices"
)

// size is well under the 4 MiB that gRPC clients accept by default.
const size = 1 << 20

// Send calls send with each chunk of what write writes. A chunk belongs to send.
func Send(send func(chunk []byte) error, write func(io.Writer) error) error {
	w := bufio.NewWriterSize(sender(send), size)
	if err := write(w); err != nil {
		return err
	}
	return w.Flush()
}

type sender func([]byte) error

func (send sender) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, size) {
		if err := send(bytes.Clone(chunk)); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// Reader reads the chunks that receive returns, until its first error. io.EOF is the end.
func Reader(receive func() ([]byte, error)) io.Reader { return &reader{receive: receive} }

type reader struct {
	receive func() ([]byte, error)
	chunk   []byte
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.chunk) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.chunk, r.err = r.receive()
	}
	n := copy(p, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}
