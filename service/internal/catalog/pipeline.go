package catalog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

const (
	queueLength     = 1024
	maxWaitingBytes = 64 << 20
	// maxGroupBytes ends a group even though more is waiting, so that the applier is kept busy.
	maxGroupBytes = 4 << 20
)

// job is a turn in the queue: a write, or a function that runs on its own.
type job struct {
	write     *write
	exclusive func()
}

// committer is the state that only the commit loop touches.
type committer struct {
	// group is the writes that are admitted and not yet on disk.
	group      []*write
	groupBytes int
	committed  chan []*write
	// applying counts the groups that the applier has not finished.
	applying sync.WaitGroup

	held held
	// logBytes is how far the log has grown. Below leastFullLog, that starts no checkpoint.
	logBytes, leastFullLog int
	// halted refuses every change after a commit of unknown outcome.
	halted error
}

func (c *Catalog) enqueue(ctx context.Context, j job) error {
	c.intake.RLock()
	defer c.intake.RUnlock()
	if c.closed {
		return fault.New(fault.ShuttingDown, "the server is shutting down; try again once it is back")
	}
	select {
	case c.queue <- j:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// exclusive runs fn in the committer, after all earlier writes are applied and before any later one.
func (c *Catalog) exclusive(ctx context.Context, fn func() error) error {
	result := make(chan error, 1)
	if err := c.enqueue(ctx, job{exclusive: func() { result <- fn() }}); err != nil {
		return err
	}
	return <-result
}

func (c *Catalog) commitLoop() {
	ticker := time.NewTicker(checkpointInterval)
	defer ticker.Stop()
	for {
		select {
		case j, open := <-c.queue:
			if !open {
				err := c.checkpoint()
				close(c.committed)
				c.stopped <- err
				return
			}
			c.runWaiting(j)
			if c.logIsFull() {
				c.routineCheckpoint()
			}
		case <-ticker.C:
			c.routineCheckpoint()
		}
	}
}

// runWaiting runs a job and those that are queued behind it, and commits their writes together.
func (c *Catalog) runWaiting(first job) {
	c.Requests.Trim(c.Now().TrustedMs)
	c.take(first)
	for taken := 1; len(c.queue) > 0 && taken < queueLength && c.groupBytes < maxGroupBytes; taken++ {
		c.take(<-c.queue)
	}
	c.commit()
}

func (c *Catalog) take(j job) {
	if j.exclusive != nil {
		c.drain()
		j.exclusive()
		return
	}
	w := j.write
	if err := c.admit(w); err != nil {
		c.fail(w, err)
		return
	}
	c.group = append(c.group, w)
	c.groupBytes += len(w.Batch)
	if w.creates {
		c.commit() // The next write may need to find the summary.
	}
}

// drain returns once every admitted write is applied or has failed.
func (c *Catalog) drain() {
	c.commit()
	c.applying.Wait()
}

// commit logs the group and passes it to the applier.
func (c *Catalog) commit() {
	group := c.group
	if len(group) == 0 {
		return
	}
	c.group, c.groupBytes = nil, 0
	if err := c.logGroup(group); err != nil {
		for _, w := range slices.Backward(group) {
			c.TakeBack(w.Write)
			c.fail(w, err)
		}
		return
	}
	if last := group[len(group)-1]; last.creates {
		// Publishing measures the summary, so its first write is applied before.
		c.applying.Add(1)
		c.committed <- group[:len(group)-1]
		last.response = c.Apply(last.Write)
		last.response.Created = true
		c.Publish(last.Summary)
		c.acknowledge(last)
		return
	}
	c.applying.Add(1)
	c.committed <- group
}

func (c *Catalog) logGroup(group []*write) error {
	if c.halted != nil {
		return c.halted // Draining during admission may have halted the catalog since admit looked.
	}
	record, size, err := c.encodeRecord(group)
	last := group[len(group)-1]
	if err != nil || (size == 0 && !last.creates) {
		return err
	}
	err = c.store(func(w storage.Writer) error {
		if last.creates {
			if err := state.PutHeader(w, last.Summary, last.Summary.Own); err != nil {
				return err
			}
		}
		return w.Append(record...)
	})
	if err == nil {
		c.logBytes += size + recordOverhead
	}
	return err
}

func (c *Catalog) fail(w *write, err error) {
	if w.Chain != nil {
		w.Chain.Broken = true
	}
	w.err = err
	c.acknowledge(w)
}

func (c *Catalog) acknowledge(w *write) {
	c.room.Release(w.cost)
	w.Write = nil // A slow reader of acknowledgements must not keep the rows in memory.
	close(w.done)
}

func (c *Catalog) applyLoop() {
	for group := range c.committed {
		for _, w := range group {
			w.response = c.Apply(w.Write)
			c.acknowledge(w)
		}
		c.applying.Done()
	}
}
