package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	js "github.com/nats-io/nats.go/jetstream"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// messageOverhead is what a message counts for beside its bytes, so that many small ones also lead to
	// a checkpoint.
	messageOverhead  = 512
	checkpointPrefix = "checkpoint."
	// sequenceKey is in the metadata of a checkpoint's object, so that it can be used without its key.
	sequenceKey = "sequence"
)

// checkpoints is a reader's note of when to take the next. The partition's turn guards the first fields.
type checkpoints struct {
	// grown is how much has been read since the sequence marked.
	grown  int64
	marked uint64
	// delay, from 0 to 0.5, puts off this reader's turn so that two readers seldom do the same work.
	delay float64
	// stale is set while JetStream may hold rows that have been erased or deleted.
	stale bool

	// saving is held by whoever stores a checkpoint or purges. It guards purgeDue.
	saving   sync.Mutex
	purgeDue bool

	lastBytes atomic.Int64
	// streamLimit is the most bytes that the stream takes, if it is above 0.
	streamLimit atomic.Int64
}

func checkpointKey(partition uint32) string { return fmt.Sprint(checkpointPrefix, partition) }

func partitionOfKey(key string) (partition uint32, isCheckpoint bool) {
	text, found := strings.CutPrefix(key, checkpointPrefix)
	number, err := strconv.ParseUint(text, 10, 32)
	return uint32(number), found && err == nil
}

// interval returns how far the stream grows between checkpoints. It is a checkpoint's size at least, so that they take a
// fixed share of the work. A stream holds up to three intervals, and all streams are to leave most of the store free.
func (p *partition) interval() int64 {
	n := p.node
	bytes := int64(n.config.Tuning.CheckpointBytes)
	if limit := n.room.limit(); limit > 0 {
		bytes = min(bytes, limit/8/int64(n.PartitionCount()))
	}
	bytes = max(bytes, p.lastBytes.Load())
	if limit := p.streamLimit.Load(); limit > 0 {
		bytes = min(bytes, limit/4)
	}
	return bytes
}

// checkpointIfDue needs the turn.
func (p *partition) checkpointIfDue(messageBytes int) {
	p.grown += int64(messageBytes + messageOverhead)
	if float64(p.grown) < float64(p.interval())*(1+p.delay) || !p.saving.TryLock() {
		return
	}
	n, since := p.node, p.marked
	image, now := p.capture()
	n.running.Go(func() {
		err := p.save(n.ctx, image, now.sequence, since)
		p.saving.Unlock()
		if isFull(err) {
			n.runShort(err)
		} else if err != nil && !errors.Is(err, errOvertaken) && n.ctx.Err() == nil {
			n.config.Logger.Warn("a checkpoint failed; the stream still holds everything", "partition", p.number, "error", err)
		}
	})
}

// capture needs the turn.
func (p *partition) capture() (*state.Image, progress) {
	now := p.progress()
	p.grown = 0
	p.marked = now.sequence
	p.delay = rand.Float64() / 2
	return now.replica.checkpoint(), now
}

// save stores a checkpoint, or returns errOvertaken if another reader has stored one after the sequence since.
func (p *partition) save(ctx context.Context, image *state.Image, sequence, since uint64) error {
	n, key := p.node, checkpointKey(p.number)
	var before storev1.PartitionCheckpoint
	revision, err := n.shared.get(ctx, key, &before)
	if err != nil {
		return err
	}
	p.lastBytes.Store(int64(before.GetBytes()))
	if before.GetSequence() > since {
		return errOvertaken
	}
	object, err := n.putObject(ctx, key, map[string]string{sequenceKey: fmt.Sprint(sequence)}, func(w io.Writer) error { return image.Encode(ctx, w) })
	if err != nil {
		return err
	}
	p.lastBytes.Store(int64(object.Size))
	err = n.shared.replace(ctx, key, &storev1.PartitionCheckpoint{Object: object.Name, Sequence: sequence, Bytes: object.Size}, revision)
	if errors.Is(err, errOvertaken) || isFull(err) {
		n.discard(ctx, object.Name)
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
	return explain(stream.Purge(ctx, js.WithPurgeSequence(before.GetSequence()+1)))
}

// saveNow stores a checkpoint of what has been applied, unless there is nothing to gain. It needs saving.
func (p *partition) saveNow(ctx context.Context, onlyIfStale bool) (saved bool, err error) {
	p.turn.Lock()
	stale, now := p.stale, p.progress()
	p.turn.Unlock()
	if now.lost != nil || (onlyIfStale && !stale) {
		return false, nil
	}
	stream, err := p.node.stream(ctx, p.number)
	if err != nil {
		return false, err
	}
	if err := p.checkPast(ctx, stream, now); err != nil || (!stale && stream.CachedInfo().State.Msgs == 0) {
		return false, err
	}
	p.turn.Lock()
	image, now := p.capture()
	stale = p.stale
	p.stale = false
	p.turn.Unlock()
	if err = p.save(ctx, image, now.sequence, now.sequence); err == nil {
		return true, nil
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	p.stale = p.stale || stale
	if errors.Is(err, errOvertaken) {
		return false, nil
	}
	return false, err
}

// purge drops all messages that the checkpoint covers, which needs no room.
func (p *partition) purge(ctx context.Context) error {
	var checkpoint storev1.PartitionCheckpoint
	if _, err := p.node.shared.get(ctx, checkpointKey(p.number), &checkpoint); err != nil {
		return err
	}
	stream, err := p.node.stream(ctx, p.number)
	if err != nil {
		return err
	}
	if held := stream.CachedInfo().State; held.Msgs == 0 || held.FirstSeq > checkpoint.GetSequence() {
		return nil
	}
	if err := p.node.checkCheckpoint(ctx, &checkpoint, stream.CachedInfo().State); err != nil {
		return err
	}
	return explain(stream.Purge(ctx, js.WithPurgeSequence(checkpoint.GetSequence()+1)))
}

// scrub gets erased and deleted rows out of JetStream. Its purge waits for the next sweep, when all readers have passed it.
func (p *partition) scrub(ctx context.Context) (err error) {
	p.saving.Lock()
	defer p.saving.Unlock()
	if p.purgeDue {
		if err := p.purge(ctx); err != nil {
			return err
		}
	}
	p.purgeDue, err = p.saveNow(ctx, true)
	return err
}

// compact leaves the partition as little in JetStream as it can.
func (p *partition) compact(ctx context.Context) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	purging := p.purge(ctx) // A new checkpoint mends one that is damaged.
	if saved, err := p.saveNow(ctx, false); !saved {
		return cmp.Or(err, purging)
	}
	return p.purge(ctx)
}

// nextBytes returns about the most that the next checkpoint takes.
func (p *partition) nextBytes() int64 {
	p.turn.Lock()
	defer p.turn.Unlock()
	return p.lastBytes.Load() + min(p.grown, p.progress().replica.MemoryBytes())
}
