package jetstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	js "github.com/nats-io/nats.go/jetstream"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// objectReader asks the store's leader for one chunk after another. The store's own reader takes a
// consumer, and lets NATS send megabytes ahead.
type objectReader struct {
	// chunk returns the first at or after a sequence.
	chunk  func(sequence uint64) (*js.RawStreamMsg, error)
	info   *js.ObjectInfo
	digest hash.Hash
	chunks uint32
	last   uint64
	unread []byte
	// err, once set, is why there is no more.
	err error
}

func brokenObject(name, how string) error {
	return fault.New(fault.DataLoss, "object %s in JetStream %s", name, how)
}

// getObject reports an object that is not there, or not whole, as DataLoss.
func (a *account) getObject(ctx context.Context, name string) (*objectReader, error) {
	info, err := a.objects.GetInfo(ctx, name)
	if errors.Is(err, js.ErrObjectNotFound) {
		return nil, brokenObject(name, "is missing")
	}
	if err != nil {
		return nil, explain(err)
	}
	stream, err := a.bulkStream(ctx, objectsStream)
	if err != nil {
		return nil, err
	}
	return &objectReader{info: info, digest: sha256.New(), chunk: func(sequence uint64) (*js.RawStreamMsg, error) {
		return stream.get(ctx, objectChunkBytes, sequence, js.WithGetMsgSubject(chunksPrefix+info.NUID))
	}}, nil
}

func (r *objectReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.fetch()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *objectReader) fetch() error {
	if r.chunks == r.info.Chunks {
		if js.GetObjectDigestValue(r.digest) != r.info.Digest {
			return brokenObject(r.info.Name, "does not match its digest")
		}
		return io.EOF
	}
	chunk, err := r.chunk(r.last + 1)
	if errors.Is(err, js.ErrMsgNotFound) {
		return brokenObject(r.info.Name, "is cut short")
	}
	if err != nil {
		return explain(err)
	}
	r.chunks++
	r.last = chunk.Sequence
	r.unread = chunk.Data
	r.digest.Write(chunk.Data)
	return nil
}

// blame returns why the object's content could not be read: NATS failed, or else it is damaged.
func (r *objectReader) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case r.err != nil && !errors.Is(r.err, io.EOF):
		return r.err
	default:
		return brokenObject(r.info.Name, "is damaged: "+err.Error())
	}
}

// checkObject reads an object to its end, where its digest is checked.
func (a *account) checkObject(ctx context.Context, name string) error {
	object, err := a.getObject(ctx, name)
	if err == nil {
		_, err = io.Copy(io.Discard, object)
	}
	return err
}
