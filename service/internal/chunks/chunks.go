// Package chunks carries a stream of bytes as a stream of messages.
package chunks

import "io"

const (
	// size is small because gRPC keeps a chunk for a reader that has stalled until the reader leaves.
	size = 256 << 10
	// SendBytes is about the memory of a Send: the chunk being filled, those on their way, and buffers.
	SendBytes = 8 * size
)

// Send calls send with each chunk of what write writes. A chunk belongs to send.
func Send(send func(chunk []byte) error, write func(io.Writer) error) error {
	w := &sender{send: send}
	if err := write(w); err != nil || len(w.chunk) == 0 {
		return err
	}
	return send(w.chunk)
}

// sender lets its first chunk grow, since most streams in a cluster read are a few hundred bytes.
type sender struct {
	send  func([]byte) error
	chunk []byte
}

func (s *sender) Write(data []byte) (written int, err error) {
	for written < len(data) {
		n := min(len(data)-written, size-len(s.chunk))
		s.chunk = append(s.chunk, data[written:written+n]...)
		if len(s.chunk) == size {
			if err := s.send(s.chunk); err != nil {
				return written, err
			}
			s.chunk = make([]byte, 0, size)
		}
		written += n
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
