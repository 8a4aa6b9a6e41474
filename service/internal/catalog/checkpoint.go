package catalog

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// purpose is why a checkpoint is taken.
type purpose int

const (
	routine purpose = iota
	// evicting frees all the memory that it can.
	evicting
	// last leaves the data file in no need of a log.
	last
)

// checkpointer brings the data file up to date.
type checkpointer struct {
	// checkpointing is held for the whole of one, and guards stopped, held and position.
	checkpointing sync.Mutex
	stopped       bool
	held          held
	// position is the first record of the log that the data file does not cover.
	position uint64

	due chan struct{}
	// failure is that of the last checkpoint, if it failed.
	failure        atomic.Pointer[error]
	lastCheckpoint atomic.Pointer[time.Time]
	// savedBytes is the evictable memory that the last checkpoint left saved, and rewrittenBytes the
	// memory of the cells that it wrote over.
	savedBytes, rewrittenBytes atomic.Int64
}

// frozen is all that has changed up to one place in the log.
type frozen struct {
	position       uint64
	log            Log
	logBytes       int64
	evictableBytes int64
	requests       state.RequestChanges

	lock    sync.Mutex
	origins []*frozenOrigin
	all     []*summary

	// damaged is the summary whose damage has failed the save.
	damaged *summary
}

// frozenOrigin is the changes of a summary's own origin.
type frozenOrigin struct {
	summary *summary
	*model.Changes
	heldAsOfMs    int64
	before, after *blocks.Run
}

// checkpoint writes all that has changed, and frees the log and the cells that are out of use. A failure
// does no harm: the log still holds everything.
func (c *Catalog) checkpoint(why purpose) error {
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	return c.checkpointLocked(why)
}

func (c *Catalog) checkpointLocked(why purpose) error {
	if c.stopped {
		return errShuttingDown
	}
	defer c.progress.announce()
	start := time.Now()
	f, err := c.saveUndamaged(why)
	if err != nil {
		if fault.ReasonOf(err) != fault.StorageFailed {
			c.config.Logger.Error("a checkpoint failed", "error", err)
			err = fault.New(fault.StorageFailed, "nothing was changed, because the server cannot take a checkpoint: %w", err)
		}
		c.failure.Store(&err)
		return err
	}
	if f.log != nil {
		f.log.Trim(f.position)
	}
	all := why == evicting || (c.MaxMemory > 0 && c.MemoryBytes() > c.MaxMemory/2)
	for _, s := range f.all {
		if why != last {
			f.evictableBytes -= int64(s.evict(all))
		}
	}
	c.savedBytes.Store(max(f.evictableBytes, 0))
	c.logBytes.Add(-f.logBytes)
	c.failure.Store(nil)
	c.lastCheckpoint.Store(&start)
	return nil
}

// saveUndamaged starts again without each summary whose damage keeps it from being saved.
func (c *Catalog) saveUndamaged(why purpose) (*frozen, error) {
	for {
		f := c.freeze()
		if err := c.holdUnsaveable(f); err != nil {
			return nil, err
		}
		err := c.save(f, why)
		if f.damaged == nil {
			return f, err
		}
		c.stopSaving(f.damaged, err)
	}
}

func (c *Catalog) freeze() *frozen {
	f := &frozen{}
	f.all = c.cut(func() {
		c.Requests.Trim(c.Now().TrustedMs)
		f.position, f.log, f.logBytes, f.requests = c.nextRecord.Load(), c.log, c.logBytes.Load(), c.Requests.Freeze()
	}, func(s *summary) {
		s.submitted.Store(0)
		s.Expire(c.Now().TrustedMs)
		if !c.HasDisk {
			s.ForgetChanges()
			return
		}
		s.Locked(func(data *model.Summary) {
			own := data.OwnContribution()
			f.lock.Lock()
			defer f.lock.Unlock()
			if s.Evicts {
				f.evictableBytes += int64(own.HeadBytes())
			}
			switch {
			case s.damage() != nil:
			case own.Changed() || !s.stored.Load():
				f.origins = append(f.origins, &frozenOrigin{summary: s, Changes: own.Freeze(s.Spec()), heldAsOfMs: data.HeldAsOf(c.Now().TrustedMs)})
			default:
				own.Age()
			}
		})
	})
	return f
}

// save writes the frozen cells into blocks. They count from its last transaction on, which moves the position.
func (c *Catalog) save(f *frozen, why purpose) (err error) {
	endsLog := why == last && f.log != nil
	if len(f.origins) == 0 && f.logBytes == 0 && f.requests.Empty() && !c.held.changed && !endsLog {
		return nil
	}
	writer := c.blocks.NewWriter()
	defer writer.Close()
	var rewritten int
	for _, o := range f.origins {
		s := o.summary
		o.before = c.runOf(s.Name, s.Spec(), o.History, o.Stored)
		if o.after, err = o.before.Update(context.Background(), writer, o.Changes); err != nil {
			if fault.ReasonOf(err) == fault.DataLoss {
				f.damaged = s
			}
			return err
		}
		if o.after, err = o.after.Repack(context.Background(), writer, s.Spec().Held(o.Levels, o.heldAsOfMs)); err != nil {
			return err
		}
		rewritten += o.RewrittenBytes
	}
	if err := writer.Commit(func(w storage.Writer) error { return c.putFrozen(w, f, endsLog) }); err != nil {
		return err
	}
	for _, o := range f.origins {
		o.summary.Locked(func(*model.Summary) { o.Saved(o.after) })
		o.summary.stored.Store(true)
	}
	c.Requests.Saved(f.requests)
	c.held.saved()
	c.position = f.position
	c.rewrittenBytes.Store(int64(rewritten))
	return nil
}

// putFrozen checks no error but the first: once a method of the writer has failed, all later ones do.
func (c *Catalog) putFrozen(w storage.Writer, f *frozen, endsLog bool) (err error) {
	for _, o := range f.origins {
		s := o.summary.Summary
		if !o.summary.stored.Load() {
			err = cmp.Or(err, s.PutHeader(w, s.Spec(), o.History))
		}
		part := model.Part{Ledger: model.Ledger{History: o.History, Places: o.Places}, First: o.First, State: o.State, Receipts: o.Receipts}
		err = cmp.Or(err, putLedger(w, s, part, o.Forgotten), putRun(w, s, o.Origin, o.before, o.after))
		if errors.Is(err, storage.ErrDamaged) && o.summary.stored.Load() {
			f.damaged = o.summary
		}
		if err != nil {
			return err
		}
	}
	for _, key := range f.requests.Stale {
		err = cmp.Or(err, w.Delete(state.RequestsTable, state.NumberKey(key)))
	}
	if endsLog {
		err = cmp.Or(err, w.Delete(state.NodeTable, []byte(loggingKey)))
	}
	return cmp.Or(err, f.requests.Put(w), c.held.save(w), w.DropOldLog(),
		w.DeletePrefix(state.NodeTable, []byte(deletedPrefix)), w.Put(state.NodeTable, []byte(positionKey), state.NumberKey(f.position)))
}
