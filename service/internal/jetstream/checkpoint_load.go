package jetstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// leadsInto reports whether a stream has every message after a checkpoint.
func leadsInto(checkpoint *storev1.PartitionCheckpoint, stream js.StreamState) bool {
	return checkpoint.GetSequence()+1 >= stream.FirstSeq && checkpoint.GetSequence() <= stream.LastSeq
}

// checkCheckpoint makes sure that a reader could start from a checkpoint, or from nothing if there is none.
func (n *Node) checkCheckpoint(ctx context.Context, checkpoint *storev1.PartitionCheckpoint, stream js.StreamState) error {
	if !leadsInto(checkpoint, stream) {
		return errors.New("a checkpoint does not fit its stream")
	}
	if checkpoint.GetObject() == "" {
		return nil
	}
	return n.checkObject(ctx, checkpoint.GetObject())
}

// loadCheckpoint takes the replica past the sequence applied, or fails. Streams that were copied one
// after another may leave the key dangling. It then takes the newest checkpoint that is whole.
func (p *partition) loadCheckpoint(ctx context.Context, applied uint64, stream js.StreamState) error {
	n, key := p.node, checkpointKey(p.number)
	named := &storev1.PartitionCheckpoint{}
	revision, err := n.shared.get(ctx, key, named)
	if err != nil {
		return err
	}
	// The stream may have moved on since its state was taken.
	if named.GetSequence() > stream.LastSeq {
		if stream.LastSeq, err = p.lastSequence(ctx); err != nil {
			return err
		}
	}
	useless := func(c *storev1.PartitionCheckpoint) bool { return c.GetSequence() <= applied || !leadsInto(c, stream) }
	cause := "no checkpoint covers it"
	if !useless(named) {
		if err = p.load(ctx, named); fault.ReasonOf(err) != fault.DataLoss {
			return err
		}
		cause = err.Error()
	}
	others, err := n.storedCheckpoints(ctx, key)
	if err != nil {
		return err
	}
	for _, other := range slices.DeleteFunc(others, useless) {
		if other.GetObject() == named.GetObject() {
			continue
		}
		if err = p.load(ctx, other); err == nil {
			return p.mendKey(ctx, other, revision)
		}
		if fault.ReasonOf(err) != fault.DataLoss {
			return err
		}
	}
	return fault.New(fault.DataLoss, "message %d of partition %d is gone from its stream, and %s; %s", applied+1, p.number, cause, restoreAdvice)
}

// mendKey leaves a key that another reader has changed meanwhile: then it did not dangle, but was only overtaken.
func (p *partition) mendKey(ctx context.Context, checkpoint *storev1.PartitionCheckpoint, revision uint64) error {
	err := p.node.shared.replace(ctx, checkpointKey(p.number), checkpoint, revision)
	if errors.Is(err, errOvertaken) {
		return nil
	}
	p.node.config.Logger.Warn("a partition's checkpoint could not be used, so another has taken its place", "partition", p.number, "object", checkpoint.GetObject())
	return err
}

// storedCheckpoints returns those in the object store, newest first. One of the first release does not say its sequence.
func (n *Node) storedCheckpoints(ctx context.Context, key string) (all []*storev1.PartitionCheckpoint, err error) {
	objects, err := n.listObjects(ctx)
	for _, object := range objects {
		if sequence, err := strconv.ParseUint(object.Metadata[sequenceKey], 10, 64); err == nil && keyOfObject(object.Name) == key {
			all = append(all, &storev1.PartitionCheckpoint{Object: object.Name, Sequence: sequence, Bytes: object.Size})
		}
	}
	slices.SortFunc(all, func(a, b *storev1.PartitionCheckpoint) int { return cmp.Compare(b.GetSequence(), a.GetSequence()) })
	return all, err
}

func (p *partition) load(ctx context.Context, checkpoint *storev1.PartitionCheckpoint) error {
	object, err := p.node.getObject(ctx, checkpoint.GetObject())
	if err != nil {
		return err
	}
	replica, err := p.loadReplica(object)
	if err != nil {
		return object.blame(err)
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	p.grown = 0
	p.marked = checkpoint.GetSequence()
	p.lastBytes.Store(int64(checkpoint.GetBytes()))
	p.change(func(now *progress) { now.replica, now.sequence, now.ticket = replica, checkpoint.GetSequence(), 0 })
	p.abandonWaiting()
	return nil
}
