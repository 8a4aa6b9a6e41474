package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// MaxBodyBytes is the service's limit on a request. It holds for a body both packed and unpacked.
	MaxBodyBytes = 16 << 20
	// slowestRate is the bytes a second at which a body that has been given room must arrive.
	slowestRate = 64 << 10
)

// These are errors of a body.
var (
	ErrTooLarge = status.Errorf(codes.ResourceExhausted, "the body is over the limit of %d MiB; send smaller batches", MaxBodyBytes>>20)
	ErrEncoding = status.Error(codes.InvalidArgument, "the Content-Encoding is not known; send the body plain, or with gzip")
)

// Bodies is the room for large request bodies: first as they arrive, and then as they are decoded.
type Bodies struct {
	patience          time.Duration
	arriving, decoded *semaphore.Weighted
	// RoomBytes is the size of each of the two.
	RoomBytes int64
}

// NewBodies returns the room that all routes share.
func NewBodies(limits Limits) *Bodies {
	room := max(limits.Memory/8, 4*MaxBodyBytes)
	return &Bodies{patience: limits.Patience, arriving: semaphore.NewWeighted(room), decoded: semaphore.NewWeighted(room), RoomBytes: room}
}

// With reads and unpacks a request's body, waiting for room if it is large, and holds that room while use runs.
func (b *Bodies) With(w http.ResponseWriter, r *http.Request, use func(body []byte) error) error {
	source, size, err := unpacked(w, r)
	if err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(source, SmallBytes+1))
	if err != nil {
		return readFailure(err)
	}
	// Setting a deadline fails only if the client has gone, which the read will say.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	if len(start) <= SmallBytes {
		return use(start)
	}
	if err := b.arriving.Acquire(r.Context(), size); err != nil {
		return status.FromContextError(err).Err()
	}
	defer func() { b.arriving.Release(size) }()
	_ = control.SetReadDeadline(time.Now().Add(b.patience + time.Duration(size/slowestRate)*time.Second))
	body, err := readRest(start, source, size)
	if err != nil {
		return readFailure(err)
	}
	_ = control.SetReadDeadline(time.Time{})
	spare := max(size-int64(cap(body)), 0)
	b.arriving.Release(spare)
	size -= spare
	return use(body)
}

// unpacked returns a body's text, and the most that it can have.
func unpacked(w http.ResponseWriter, r *http.Request) (text io.Reader, size int64, _ error) {
	source := http.MaxBytesReader(w, r.Body, MaxBodyBytes)
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		if r.ContentLength < 0 {
			return source, MaxBodyBytes, nil
		}
		return source, min(r.ContentLength, MaxBodyBytes), nil
	case "gzip", "x-gzip":
		unpacker, err := gzip.NewReader(source)
		if errors.Is(err, io.EOF) {
			return source, 0, nil
		}
		if err != nil {
			return nil, 0, readFailure(err)
		}
		return http.MaxBytesReader(w, unpacker, MaxBodyBytes), MaxBodyBytes, nil
	default:
		return nil, 0, ErrEncoding
	}
}

// readRest allocates a body at once if its size is known.
func readRest(start []byte, rest io.Reader, size int64) ([]byte, error) {
	if size == MaxBodyBytes {
		return io.ReadAll(io.MultiReader(bytes.NewReader(start), rest))
	}
	body := bytes.NewBuffer(append(make([]byte, 0, size+bytes.MinRead), start...))
	_, err := body.ReadFrom(rest)
	return body.Bytes(), err
}

// Decoding holds room for what a body takes once it is decoded, while use runs.
func (b *Bodies) Decoding(ctx context.Context, cost int64, use func() error) error {
	cost = min(cost, b.RoomBytes)
	if err := b.decoded.Acquire(ctx, cost); err != nil {
		return status.FromContextError(err).Err()
	}
	defer b.decoded.Release(cost)
	return use()
}

func readFailure(err error) error {
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return ErrTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return status.Error(codes.DeadlineExceeded, "the body did not arrive in time; send smaller batches")
	}
	return status.Errorf(codes.InvalidArgument, "read the body: %v", err)
}

// CountJSON counts a text's objects and keys, and its commas, without decoding it.
func CountJSON(text []byte) (members, elements int) {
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
