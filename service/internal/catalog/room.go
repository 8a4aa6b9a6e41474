package catalog

import (
	"cmp"
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// maxWaitingBytes bounds the batches between Submit and acknowledgement.
	maxWaitingBytes = 64 << 20
	// A batch up to smallBytes waits only behind others of its size, up to smallWaitingBytes.
	smallBytes        = 64 << 10
	smallWaitingBytes = 8 << 20
	// A summary that has had under quietBytes since the last checkpoint is not slowed for the next.
	quietBytes = 1 << 20
	// maxEvictions is how many checkpoints one write asks for before it is refused.
	maxEvictions = 3
)

// room is what writes wait for.
type room struct {
	small, large *semaphore.Weighted
	largeBytes   int64
	// short is held by the one write that is waiting for memory, and shortOnes counts it and those behind it.
	short     *semaphore.Weighted
	shortOnes atomic.Int64
	progress  signal
}

func (r *room) initRoom(maxMemory int64) {
	r.largeBytes = maxWaitingBytes
	if maxMemory > 0 {
		r.largeBytes = min(max(maxMemory/4, smallWaitingBytes), maxWaitingBytes)
	}
	r.small, r.large, r.short = semaphore.NewWeighted(smallWaitingBytes), semaphore.NewWeighted(r.largeBytes), semaphore.NewWeighted(1)
}

// signal wakes all that wait for something to happen. Announcing to nobody costs next to nothing.
type signal struct{ next atomic.Pointer[chan struct{}] }

// listen returns a channel that the next announcement closes.
func (s *signal) listen() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		s.next.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) announce() {
	if s.next.Load() != nil {
		if next := s.next.Swap(nil); next != nil {
			close(*next)
		}
	}
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// makeRoom waits until the queue and the memory have room for writes, or it is sure that they will not.
// They get all their room at once, since those that held a part could wait for each other.
func (c *Catalog) makeRoom(ctx context.Context, writes []*write) error {
	var busy bool
	var cost int64
	reserving := make([]*state.Write, 0, 4)
	for _, w := range writes {
		busy = w.summary.submitted.Add(w.cost) > quietBytes || busy
		cost += w.cost
		reserving = append(reserving, w.Write)
	}
	if err := c.pace(ctx, busy); err != nil {
		return err
	}
	lane := c.small
	if cost > smallBytes {
		lane = c.large
		cost = min(cost, c.largeBytes)
	}
	if err := lane.Acquire(ctx, cost); err != nil {
		return err
	}
	writes[0].lane, writes[0].cost = lane, cost
	if lane == c.small || c.shortOnes.Load() == 0 {
		if _, shortage := c.ReserveAll(reserving...); shortage == nil {
			return nil
		}
		c.progress.announce() // Another may be waiting for what was reserved for a moment.
	}
	return c.awaitMemory(ctx, reserving)
}

// pace slows the writers that keep the checkpoints busy, so that neither memory nor the log runs away.
func (c *Catalog) pace(ctx context.Context, busy bool) error {
	for {
		if c.refusal() != nil {
			return c.retryCheckpoint()
		}
		if !busy || !c.owes(2) {
			return nil
		}
		progress := c.progress.listen()
		c.askForCheckpoint()
		if c.owes(2) && c.refusal() == nil {
			if err := await(ctx, progress); err != nil {
				return err
			}
		}
	}
}

// refusal is why no write is taken: the catalog has halted, or it needs a checkpoint and cannot write one.
func (c *Catalog) refusal() error {
	if failure := c.failure.Load(); failure != nil && c.owes(1) {
		return cmp.Or(c.haltedBy(), *failure)
	}
	return c.haltedBy()
}

// retryCheckpoint lets writes resume the moment that the disk has room.
func (c *Catalog) retryCheckpoint() error {
	failure := c.failure.Load()
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	if c.haltedBy() != nil || c.failure.Load() != failure {
		return c.refusal() // Another has tried meanwhile.
	}
	return c.checkpointLocked(routine)
}

// awaitMemory reserves room for writes. One for which there is none is marked to be refused, unless it is a repeat.
func (c *Catalog) awaitMemory(ctx context.Context, writes []*state.Write) error {
	c.shortOnes.Add(1)
	defer c.shortOnes.Add(-1)
	if err := c.short.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.short.Release(1)
	for evictions := 0; ; {
		progress := c.progress.listen()
		var err error
		switch w, shortage := c.ReserveAll(writes...); {
		case shortage == nil:
			return nil
		case shortage.Passing:
			err = await(ctx, progress)
		case shortage.Evictable && evictions < maxEvictions:
			evictions++
			err = c.checkpoint(evicting)
		default:
			w.NoRoom = shortage.Refusal
		}
		if err != nil {
			return err
		}
	}
}
