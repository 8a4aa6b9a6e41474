package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Create makes an empty summary, unless there is one of that name and spec already.
func (c *Catalog) Create(ctx context.Context, name string, spec *model.Spec) (*summaryv1.Summary, bool, error) {
	empty, err := state.Update{Name: name}.Prepare(spec)
	if err = cmp.Or(c.haltedBy(), err); err != nil {
		return nil, false, err
	}
	s, created, err := c.findOrMake(ctx, name, spec)
	switch {
	case err != nil:
	case created:
		w := &write{Write: empty, summary: s, creates: true}
		if err = c.submit(ctx, w); err == nil {
			err = w.err
		}
	default:
		err = state.CheckSame(name, s.Spec(), spec)
	}
	if err != nil {
		return nil, false, err
	}
	capture, release := c.Read(s.Summary, model.Filter{})
	defer release()
	description, err := capture.Describe()
	return description, created, err
}

// Delete removes a summary, damaged or not. It works on a full disk, and returns once the room is free.
func (c *Catalog) Delete(ctx context.Context, name string) error {
	s, err := c.find(name)
	switch {
	case c.haltedBy() != nil:
		return c.haltedBy()
	case err == nil:
		err = s.edit(ctx, func() error { return c.drop(name, s) })
	case fault.ReasonOf(err) == fault.DataLoss:
		err = c.drop(name, nil)
	}
	if err == nil {
		c.reclaim(ctx)
	}
	return err
}

// drop removes a name, which has the given summary or else a damaged one. Its entries stay in the log,
// under an id that nothing has any more.
func (c *Catalog) drop(name string, s *summary) error {
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	runs, err := c.runsToDrop(name, s)
	if err != nil {
		return err
	}
	writer := c.blocks.NewWriter()
	defer writer.Close()
	for _, run := range runs {
		writer.Drop(run)
	}
	// What is deleted on purpose must not be fetched back from the peers, nor be made again by the log.
	err = c.changeBehind(func(b behind) behind { return b.with(name, false) }, func(putBehind func(storage.Writer) error) error {
		return writer.Commit(func(w storage.Writer) error {
			return cmp.Or(w.DropTable(state.TablePrefix+name), putBehind(w),
				w.Put(state.NodeTable, []byte(deletedPrefix+name), state.NumberKey(c.nextRecord.Load())))
		})
	})
	if err != nil {
		return err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.summaries, name)
	delete(c.damaged, name)
	c.edits.Add(1)
	c.releaseHeld(s)
	if s != nil {
		s.markDeleted()
		s.Release()
	}
	return nil
}

func (c *Catalog) runsToDrop(name string, s *summary) ([]*blocks.Run, error) {
	if s != nil {
		return slices.Collect(maps.Values(c.runs(s))), nil
	}
	c.lock.RLock()
	defer c.lock.RUnlock()
	if d, found := c.damaged[name]; found {
		return d.runs, nil
	}
	return nil, state.NotFound(name)
}

// Forget drops some merged origins, or none.
func (c *Catalog) Forget(ctx context.Context, name string, origins ...model.Origin) error {
	s, err := c.find(name)
	if err = cmp.Or(c.haltedBy(), err); err != nil {
		return err
	}
	err = s.edit(ctx, func() error {
		runs := c.runs(s)
		writer := c.blocks.NewWriter()
		defer writer.Close()
		for _, origin := range origins {
			if err := state.CheckForget(name, origin, s.Own.Is(origin), runs[origin] != nil); err != nil {
				return err
			}
			writer.Drop(runs[origin])
		}
		err := writer.Commit(func(w storage.Writer) (err error) {
			for i := 0; i < len(origins) && err == nil; i++ {
				err = deleteOrigin(w, s.Summary, origins[i])
			}
			return err
		})
		if err == nil {
			s.Edit(func(data *model.Summary) { data.Forget(origins...) })
			c.edits.Add(1)
		}
		return err
	})
	if err == nil {
		c.reclaim(ctx)
	}
	return err
}

// reclaim frees the disk and the memory of what has just been dropped, and lets writes resume if they
// were waiting for that.
func (c *Catalog) reclaim(ctx context.Context) {
	c.collect(ctx)
	if c.failure.Load() != nil || c.logFailing.Load() {
		_ = c.checkpoint(routine) // A failure is noted, and the delete stands.
	}
	c.progress.announce()
}
