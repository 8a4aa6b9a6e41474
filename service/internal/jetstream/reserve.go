package jetstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

// The reserve is chunks of zeros in the object store. A full store refuses every write, even a tombstone
// or the checkpoint that would free it, but it takes a purge.
const (
	reservePrefix = "reserve."
	zerosPrefix   = chunksPrefix + reservePrefix + "zeros."
	proofPrefix   = chunksPrefix + reservePrefix + "proof."
	// reserveSeal is written last. While it is missing, no node adds rows.
	reserveSeal = chunksPrefix + reservePrefix + "seal"
	// reserveBytes is its size beside that of a checkpoint. NATS takes one message past its limit.
	reserveBytes = 3 << 19
	// proofBytes must fit as well, or the store would be full again at the next batch.
	proofBytes = 1 << 20
)

var errReleased = errors.New("the room for checkpoints is in use")

// reserved returns the size of the reserve, or 0 if it is not sealed.
func (a *account) reserved(ctx context.Context) (bytes int64, err error) {
	stream, err := ledStream(ctx, a.api, objectsStream)
	if err != nil {
		return 0, err
	}
	seal, err := stream.GetLastMsgForSubject(ctx, reserveSeal)
	if errors.Is(err, js.ErrMsgNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, explain(err)
	}
	_, err = fmt.Sscan(string(seal.Data), &bytes)
	return bytes, err
}

// fillReserve makes the reserve large enough for a checkpoint of some size. Many nodes may do so at once.
func (a *account) fillReserve(ctx context.Context, checkpointBytes int64) error {
	held, err := a.reserved(ctx)
	if err != nil || held >= reserveBytes+checkpointBytes {
		return err
	}
	wanted := reserveBytes + checkpointBytes + checkpointBytes/4
	if err := a.putZeros(ctx, zerosPrefix, held, wanted); err != nil {
		return err
	}
	if held == 0 {
		if err := a.putZeros(ctx, proofPrefix, 0, proofBytes); err != nil {
			return err
		}
		if err := a.purgeObjects(ctx, proofPrefix+">"); err != nil {
			return err
		}
	}
	chunks, err := subjectsUnder(ctx, a.api, objectsStream, zerosPrefix)
	if err != nil {
		return err
	}
	if int64(len(chunks))*objectChunkBytes < wanted {
		return storeFull(errReleased)
	}
	return a.overwrite(ctx, reserveSeal, fmt.Append(nil, wanted))
}

func (a *account) putZeros(ctx context.Context, prefix string, from, to int64) error {
	zeros := make([]byte, objectChunkBytes)
	for i := from / objectChunkBytes; i*objectChunkBytes < to; i++ {
		if err := a.overwrite(ctx, fmt.Sprint(prefix, i), zeros); err != nil {
			return err
		}
	}
	return nil
}

func (a *account) overwrite(ctx context.Context, subject string, data []byte) error {
	if err := a.room.spend(len(data)); err != nil {
		return err
	}
	chunk := &nats.Msg{Subject: subject, Data: data, Header: nats.Header{js.MsgRollup: {js.MsgRollupSubject}}}
	_, err := patiently(ctx, a, func(ctx context.Context) (*js.PubAck, error) { return a.bulkAPI.PublishMsg(ctx, chunk) })
	return explain(err)
}

func (a *account) releaseReserve(ctx context.Context) error {
	return a.purgeObjects(ctx, chunksPrefix+reservePrefix+">")
}
