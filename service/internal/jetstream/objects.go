package jetstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

const (
	objectChunkBytes = 128 << 10
	// transferStall is how long the reading of an object may make no progress.
	transferStall = 15 * time.Second
	// transferLimit bounds the moving of one object, and so how long one may be stored with no key
	// that points to it.
	transferLimit = 30 * time.Minute
)

// putObject stores what write writes under a new name. The name starts with the key that is to point
// to it, so that a sweep can tell whether it is in use.
func (a *account) putObject(ctx context.Context, key string, write func(io.Writer) error) (*js.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		// The store makes a message of each read.
		buffered := bufio.NewWriterSize(to, objectChunkBytes)
		to.CloseWithError(cmp.Or(write(buffered), buffered.Flush()))
	}()
	info, err := a.objects.Put(ctx, js.ObjectMeta{Name: key + "/" + rand.Text()}, from)
	return info, unavailable(err)
}

func keyOfObject(name string) string {
	key, _, _ := strings.Cut(name, "/")
	return key
}

func (a *account) getObject(ctx context.Context, name string) (io.ReadCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	r := &objectReader{cancel: cancel, stall: time.AfterFunc(transferStall, cancel)}
	object, err := a.objects.Get(ctx, name)
	if err != nil {
		cancel()
		return nil, unavailable(err)
	}
	r.object = object
	context.AfterFunc(ctx, func() { _ = object.Close() })
	return r, nil
}

// objectReader gives up on an object that stops coming, as one does that is deleted meanwhile.
type objectReader struct {
	object io.Reader
	cancel context.CancelFunc
	stall  *time.Timer
}

func (r *objectReader) Read(p []byte) (int, error) {
	r.stall.Reset(transferStall)
	n, err := r.object.Read(p)
	if err != io.EOF {
		err = unavailable(err)
	}
	return n, err
}

func (r *objectReader) Close() error {
	r.stall.Stop()
	r.cancel()
	return nil
}
