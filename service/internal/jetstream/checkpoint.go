package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"

	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

// messageOverhead is what a message counts for beside its bytes, so that many small ones also lead to
// a checkpoint.
const messageOverhead = 512

// checkpoints is a reader's note of when to take the next. All but the atomics belong to follow.
type checkpoints struct {
	// grown is how much has been read since the sequence marked.
	grown  int
	marked uint64
	// stretch, from 0 to 0.5, delays this reader's turn so that two readers seldom do the same work.
	stretch   float64
	lastBytes atomic.Int64
	saving    atomic.Bool
}

func checkpointKey(partition uint32) string { return fmt.Sprint("checkpoint.", partition) }

// checkpointIfDue lets the stream grow by a checkpoint's size between two, so that they take a fixed
// share of the work.
func (p *partition) checkpointIfDue(messageBytes int) {
	p.grown += messageBytes + messageOverhead
	due := float64(max(int64(p.node.config.Tuning.CheckpointBytes), p.lastBytes.Load())) * (1 + p.stretch)
	if float64(p.grown) < due || !p.saving.CompareAndSwap(false, true) {
		return
	}
	now, since := p.progress(), p.marked
	p.grown, p.marked, p.stretch = 0, now.sequence, rand.Float64()/2
	image := now.replica.checkpoint()
	p.node.running.Go(func() {
		defer p.saving.Store(false)
		if err := p.save(p.node.ctx, image, now.sequence, since); err != nil && p.node.ctx.Err() == nil {
			p.node.config.Logger.Warn("a checkpoint failed; the stream still holds everything", "partition", p.number, "error", err)
		}
	})
}

// save stores a checkpoint, unless another reader has stored one after the sequence since.
func (p *partition) save(ctx context.Context, image *state.Image, sequence, since uint64) error {
	n, key := p.node, checkpointKey(p.number)
	var before storev1.PartitionCheckpoint
	revision, err := n.shared.get(ctx, key, &before)
	if p.lastBytes.Store(int64(before.GetBytes())); err != nil || before.GetSequence() > since {
		return err
	}
	object, err := n.putObject(ctx, key, func(w io.Writer) error { return image.Encode(ctx, w) })
	if err != nil {
		return err
	}
	p.lastBytes.Store(int64(object.Size))
	err = n.shared.replace(ctx, key, &storev1.PartitionCheckpoint{Object: object.Name, Sequence: sequence, Bytes: object.Size}, revision)
	if errors.Is(err, errOvertaken) {
		n.discard(ctx, object.Name)
		return nil
	}
	if err != nil || revision == 0 {
		return err
	}
	n.discard(ctx, before.GetObject())
	stream, err := n.stream(ctx, p.number)
	if err != nil {
		return err
	}
	// Purging only up to the checkpoint before spares a reader that is a little behind from reloading.
	return stream.Purge(ctx, js.WithPurgeSequence(before.GetSequence()+1))
}

// loadCheckpoint takes the replica past the sequence applied, or fails.
func (p *partition) loadCheckpoint(ctx context.Context, applied uint64) error {
	var checkpoint storev1.PartitionCheckpoint
	if _, err := p.node.shared.get(ctx, checkpointKey(p.number), &checkpoint); err != nil {
		return err
	}
	if checkpoint.GetSequence() <= applied {
		return fault.New(fault.DataLoss, "message %d of partition %d is gone from its stream, and no checkpoint covers it; "+
			"restore the stream from a backup of JetStream", applied+1, p.number)
	}
	object, err := p.node.getObject(ctx, checkpoint.GetObject())
	if err != nil {
		return err
	}
	defer object.Close()
	replica, err := p.loadReplica(object)
	if err != nil {
		return fmt.Errorf("load its checkpoint: %w", err)
	}
	p.grown, p.marked = 0, checkpoint.GetSequence()
	p.lastBytes.Store(int64(checkpoint.GetBytes()))
	p.change(func(now *progress) { now.replica, now.sequence, now.ticket = replica, checkpoint.GetSequence(), 0 })
	p.abandonWaiting()
	return nil
}
