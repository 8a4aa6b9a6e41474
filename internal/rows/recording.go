package rows

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
)

const longestRecording = 16 << 20

var errNotRecorded = errors.New("the text was not kept")

// recording is a Source that keeps the start of its text, for one more reading.
type recording struct {
	source Source

	mutex sync.Mutex
	kept  bytes.Buffer
	// room is how much more may be kept, and ended is set once all of the text is.
	room  int
	ended bool
}

func (r *recording) Fill(ctx context.Context, buffer []byte) (int, error) {
	n, err := r.source.Fill(ctx, buffer)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.room -= n
	if r.room >= 0 {
		r.kept.Write(buffer[:n])
		r.ended = errors.Is(err, io.EOF)
	}
	return n, err
}

// stop drops the text, which nobody will ask for.
func (r *recording) stop() {
	r.kept = bytes.Buffer{}
	r.room = -1
}

// replay is the Source of a recording's text. What it takes makes room for more.
type replay struct{ *recording }

func (r replay) Fill(_ context.Context, buffer []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	n, _ := r.kept.Read(buffer)
	if r.room >= 0 {
		r.room += n
	}
	switch {
	case r.ended && r.kept.Len() == 0:
		return n, io.EOF
	case n == 0:
		return 0, errNotRecorded
	}
	return n, nil
}
