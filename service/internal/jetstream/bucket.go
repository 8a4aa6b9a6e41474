package jetstream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// bucket is a key-value store of messages whose reads see every write that came before them.
type bucket struct {
	api js.JetStream
	kv  js.KeyValue
}

func openBucket(ctx context.Context, api js.JetStream, config js.KeyValueConfig) (bucket, error) {
	err := ensureStore(ctx, api, "KV_"+config.Bucket, func() error {
		_, err := api.CreateKeyValue(ctx, config)
		return err
	})
	if err != nil {
		return bucket{}, err
	}
	kv, err := api.KeyValue(ctx, config.Bucket)
	return bucket{api, kv}, err
}

// ensureStore creates a store's stream if it is missing, and has only its leader answer reads. Direct
// reads are answered by any replica, however far behind it is.
func ensureStore(ctx context.Context, api js.JetStream, streamName string, create func() error) error {
	stream, err := api.Stream(ctx, streamName)
	if errors.Is(err, js.ErrStreamNotFound) {
		if err = create(); err == nil {
			stream, err = api.Stream(ctx, streamName)
		}
	}
	if err != nil {
		return err
	}
	if config := stream.CachedInfo().Config; config.AllowDirect {
		config.AllowDirect = false
		_, err = api.UpdateStream(ctx, config)
	}
	return err
}

// get reads a key's value and returns its revision, which is 0 if there is none.
func (b bucket) get(ctx context.Context, key string, value proto.Message) (revision uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	entry, err := b.kv.Get(ctx, key)
	if errors.Is(err, js.ErrKeyNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, explain(err)
	}
	return entry.Revision(), proto.Unmarshal(entry.Value(), value)
}

var errOvertaken = errors.New("another node changed it first")

// replace writes a value, or returns errOvertaken if the key is no longer at the given revision.
func (b bucket) replace(ctx context.Context, key string, value proto.Message, revision uint64) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	encoded, err := proto.Marshal(value)
	if err != nil {
		return err
	}
	if _, err = b.kv.Update(ctx, key, encoded, revision); errors.Is(err, js.ErrKeyRevisionMismatch) {
		return errOvertaken
	}
	if errors.Is(err, nats.ErrMaxPayload) {
		return fault.New(fault.LimitExceeded, "the list of the summary's merged origins would pass NATS's max_payload; forget some, or raise that")
	}
	return explain(err)
}

// keys returns what follows the prefix and a dot in each key, in no order.
func (b bucket) keys(ctx context.Context, prefix string) ([]string, error) {
	return subjectsUnder(ctx, b.api, "KV_"+b.kv.Bucket(), fmt.Sprintf("$KV.%s.%s.", b.kv.Bucket(), prefix))
}

// subjectsUnder returns what follows the prefix in the subjects of a stream's messages.
func subjectsUnder(ctx context.Context, api js.JetStream, streamName, prefix string) (ends []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	stream, err := api.Stream(ctx, streamName)
	if err != nil {
		return nil, explain(err)
	}
	info, err := stream.Info(ctx, js.WithSubjectFilter(prefix+">"))
	if err != nil {
		return nil, explain(err)
	}
	for subject := range info.State.Subjects {
		ends = append(ends, strings.TrimPrefix(subject, prefix))
	}
	return ends, checkLed(info)
}

// ledStream returns a stream only if its leader answered: a follower's state may be stale.
func ledStream(ctx context.Context, api js.JetStream, name string) (js.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	stream, err := api.Stream(ctx, name)
	if err != nil {
		return nil, explain(err)
	}
	return stream, checkLed(stream.CachedInfo())
}

func checkLed(info *js.StreamInfo) error {
	if group := info.Cluster; group != nil && group.Name != "" && group.Leader == "" {
		return explain(fmt.Errorf("stream %s has no leader", info.Config.Name))
	}
	return nil
}
