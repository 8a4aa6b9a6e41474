package jetstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

const (
	objectsStream = "OBJ_" + objectsBucket
	// An object is a message under aboutPrefix and its name in base64, and chunks under chunksPrefix
	// and the id that the message gives.
	aboutPrefix  = "$O." + objectsBucket + ".M."
	chunksPrefix = "$O." + objectsBucket + ".C."

	objectChunkBytes = 128 << 10
	// transferStall is how long the moving of an object may make no progress.
	transferStall = 15 * time.Second
	// transferLimit bounds the moving of one object, and so how long one may be stored with no key
	// that points to it.
	transferLimit = 30 * time.Minute
)

func (a *account) openObjects(ctx context.Context, replicas int) error {
	err := ensureStore(ctx, a.api, objectsStream, func() error {
		_, err := a.api.CreateObjectStore(ctx, js.ObjectStoreConfig{Bucket: objectsBucket, Replicas: replicas})
		return err
	})
	if err != nil {
		return err
	}
	patient, err := js.New(a.conn, js.WithDefaultTimeout(transferStall))
	if err == nil {
		a.objects, err = patient.ObjectStore(ctx, objectsBucket)
	}
	return err
}

// putObject stores what write writes under a new name. The name starts with the key that is to point
// to it, so that a sweep can tell whether it is in use.
func (a *account) putObject(ctx context.Context, key string, write func(io.Writer) error) (*js.ObjectInfo, error) {
	// Given a deadline, the store would wait that long for a chunk that an election has lost.
	ctx, cancel := withoutDeadline(ctx)
	defer cancel()
	defer time.AfterFunc(transferLimit, cancel).Stop()
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		// The store makes a message of each read.
		buffered := bufio.NewWriterSize(to, objectChunkBytes)
		to.CloseWithError(cmp.Or(write(buffered), buffered.Flush()))
	}()
	info, err := a.objects.Put(ctx, js.ObjectMeta{Name: key + "/" + rand.Text()}, from)
	if err != nil {
		return nil, unavailable(err)
	}
	// The store sends a refused chunk again behind later ones, and still reports success.
	if err := a.checkObject(ctx, info.Name); err != nil {
		a.discard(ctx, info.Name)
		return nil, err
	}
	return info, nil
}

// withoutDeadline returns a context that ends with its parent, but does not say when that will be.
func withoutDeadline(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// checkObject reads an object to its end, where its digest is checked. A failure gets more tries,
// since the replica that serves it may not have all chunks yet.
func (a *account) checkObject(ctx context.Context, name string) (err error) {
	for try := range 3 {
		time.Sleep(time.Duration(try) * retryAfter)
		var object io.ReadCloser
		if object, err = a.getObject(ctx, name); err == nil {
			_, err = io.Copy(io.Discard, object)
			_ = object.Close() // It never fails.
		}
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

// discard deletes objects that nothing points to. A sweep finds any that it misses.
func (a *account) discard(ctx context.Context, names ...string) {
	for _, name := range names {
		if info, err := a.objects.GetInfo(ctx, name); err == nil {
			// The store's own Delete would leave a marker behind for ever.
			if a.purgeObjects(ctx, chunksPrefix+info.NUID, aboutPrefix+base64.URLEncoding.EncodeToString([]byte(name))) != nil {
				return
			}
		} else if !errors.Is(err, js.ErrObjectNotFound) {
			return
		}
	}
}

func (a *account) purgeObjects(ctx context.Context, subjects ...string) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	stream, err := a.api.Stream(ctx, objectsStream)
	for i := 0; i < len(subjects) && err == nil; i++ {
		err = stream.Purge(ctx, js.WithPurgeSubject(subjects[i]))
	}
	return err
}

// listObjects asks the store's leader. The store's own List may be answered by a replica that is behind.
func (a *account) listObjects(ctx context.Context) (objects []*js.ObjectInfo, err error) {
	names, err := subjectsUnder(ctx, a.api, objectsStream, aboutPrefix)
	if err != nil {
		return nil, err
	}
	for _, encoded := range names {
		name, err := base64.URLEncoding.DecodeString(encoded)
		if err != nil {
			return nil, err
		}
		if info, err := a.objects.GetInfo(ctx, string(name)); err == nil {
			objects = append(objects, info)
		} else if !errors.Is(err, js.ErrObjectNotFound) {
			return nil, err
		}
	}
	return objects, nil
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
		_ = r.Close() // It never fails.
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
	if !errors.Is(err, io.EOF) {
		err = unavailable(err)
	}
	return n, err
}

func (r *objectReader) Close() error {
	r.stall.Stop()
	r.cancel()
	return nil
}
