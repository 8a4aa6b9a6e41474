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

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	objectsStream = "OBJ_" + objectsBucket
	// An object is a message under aboutPrefix and its name in base64, and chunks under chunksPrefix
	// and the id that the message gives.
	aboutPrefix  = "$O." + objectsBucket + ".M."
	chunksPrefix = "$O." + objectsBucket + ".C."

	objectChunkBytes = 128 << 10
	// transferStall is how long the storing of an object may make no progress.
	transferStall = 15 * time.Second
	// transferLimit bounds the storing of one object, and so how long one may be stored with no key
	// that points to it.
	transferLimit = 30 * time.Minute
)

func (a *account) openObjects(ctx context.Context, replicas int, maxBytes int64) error {
	err := ensureStore(ctx, a.api, objectsStream, func() error {
		_, err := a.api.CreateObjectStore(ctx, js.ObjectStoreConfig{Bucket: objectsBucket, Replicas: replicas, MaxBytes: maxBytes})
		return err
	})
	if err == nil {
		a.objects, err = a.api.ObjectStore(ctx, objectsBucket)
	}
	return err
}

// putObject stores what write writes under a new name. The name starts with the key that is to point
// to it, so that a sweep can tell whether it is in use.
func (a *account) putObject(ctx context.Context, key string, metadata map[string]string, write func(io.Writer) error) (*js.ObjectInfo, error) {
	// Given a deadline, the store would wait that long for a chunk that an election has lost.
	ctx, cancel := withoutDeadline(ctx)
	defer cancel()
	defer time.AfterFunc(transferLimit, cancel).Stop()
	store, err := patiently(ctx, a, func(ctx context.Context) (js.ObjectStore, error) { return a.bulkAPI.ObjectStore(ctx, objectsBucket) })
	if err != nil {
		return nil, explain(err)
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		// The store makes a message of each read.
		buffered := bufio.NewWriterSize(spender{to, &a.room}, objectChunkBytes)
		to.CloseWithError(cmp.Or(write(buffered), buffered.Flush()))
	}()
	name := key + "/" + rand.Text()
	info, err := store.Put(ctx, js.ObjectMeta{Name: name, Metadata: metadata}, from)
	if err == nil {
		// The store sends a refused chunk again behind later ones, and still reports success.
		if err = a.checkObject(ctx, name); fault.ReasonOf(err) == fault.DataLoss {
			err = errors.New("an object was not stored as it was sent")
		}
	}
	if err != nil {
		a.discard(ctx, name)
		return nil, explain(err)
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
	return explain(err)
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
			return nil, explain(err)
		}
	}
	return objects, nil
}

func keyOfObject(name string) string {
	key, _, _ := strings.Cut(name, "/")
	return key
}
