package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

const (
	// maxBodyBytes is the service's limit on a request.
	maxBodyBytes = 16 << 20
	// slowestRate is the bytes a second at which a body that has been given room must arrive.
	slowestRate = 64 << 10
	// maxMembers bounds the objects and keys of a body, which swell most when decoded. No request needs many.
	maxMembers = 100_000
	// elementBytes is about what an array's element takes once it is decoded, and encoded again for the service.
	elementBytes = 40
)

var errTooLarge = status.Error(codes.ResourceExhausted, "the body is too large")

// bodies is the room for large request bodies: first as they arrive, and then as they are decoded.
type bodies struct {
	patience          time.Duration
	arriving, decoded *semaphore.Weighted
	roomBytes         int64
}

func newBodies(limits web.Limits) *bodies {
	room := max(limits.Memory/8, 4*maxBodyBytes)
	return &bodies{patience: limits.Patience, arriving: semaphore.NewWeighted(room), decoded: semaphore.NewWeighted(room), roomBytes: room}
}

// with reads a request's body, waiting for room if it is large, and holds that room while use runs.
func (b *bodies) with(w http.ResponseWriter, r *http.Request, use func(body []byte)) error {
	source := http.MaxBytesReader(w, r.Body, maxBodyBytes)
	start, err := io.ReadAll(io.LimitReader(source, web.SmallBytes+1))
	if err != nil {
		return readFailure(err)
	}
	if len(start) <= web.SmallBytes {
		use(start)
		return nil
	}
	size := r.ContentLength
	if size < 0 || size > maxBodyBytes {
		size = maxBodyBytes
	}
	// Setting a deadline fails only if the client has gone, which the read will say.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	if err := b.arriving.Acquire(r.Context(), size); err != nil {
		return status.FromContextError(err).Err()
	}
	defer b.arriving.Release(size)
	_ = control.SetReadDeadline(time.Now().Add(b.patience + time.Duration(size/slowestRate)*time.Second))
	body := bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), start...))
	if _, err := body.ReadFrom(source); err != nil {
		return readFailure(err)
	}
	_ = control.SetReadDeadline(time.Time{})

	members, elements := countJSON(body.Bytes())
	if members > maxMembers {
		return status.Errorf(codes.InvalidArgument, "the body has over %d objects and keys; a batch has one array for each column", maxMembers)
	}
	cost := min(int64(3*body.Len()+elementBytes*elements), b.roomBytes)
	if err := b.decoded.Acquire(r.Context(), cost); err != nil {
		return status.FromContextError(err).Err()
	}
	defer b.decoded.Release(cost)
	use(body.Bytes())
	return nil
}

func readFailure(err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return errTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return status.Error(codes.DeadlineExceeded, "the body did not arrive in time; send smaller batches")
	}
	return status.Errorf(codes.InvalidArgument, "read the body: %v", err)
}

// countJSON counts a text's objects and keys, and its commas, without decoding it.
func countJSON(text []byte) (members, elements int) {
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == ':':
			members++
		case c == ',':
			elements++
		}
	}
	return members, elements
}
