package catalog

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Create makes an empty summary, unless there is one of that name and spec already.
func (c *Catalog) Create(ctx context.Context, name string, spec *model.Spec) (_ *summaryv1.Summary, created bool, err error) {
	var s *state.Summary
	err = c.change(ctx, func() error {
		if s, created, err = c.findOrMake(name, spec); err != nil {
			return err
		}
		if !created {
			return state.CheckSame(name, s.Spec, spec)
		}
		if err := c.store(func(w storage.Writer) error { return state.PutHeader(w, s, s.Own) }); err != nil {
			return err
		}
		c.Publish(s)
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return s.Describe(c.Now().TrustedMs), created, nil
}

// Delete removes a summary. Its entries stay in the log, under an id that nothing has any more.
func (c *Catalog) Delete(ctx context.Context, name string) error {
	return c.change(ctx, func() error {
		if _, err := c.Find(name); err != nil && c.damaged[name] == nil {
			return err
		}
		// What is deleted on purpose must not be fetched back from the peers.
		err := c.storeBehind(c.behind.with(name, false), func(w storage.Writer) error { return w.DropTable(state.TablePrefix + name) })
		if err != nil {
			return err
		}
		c.Remove(name)
		c.lock.Lock()
		defer c.lock.Unlock()
		delete(c.damaged, name)
		if len(c.damaged) == 0 {
			c.held.release()
		}
		return nil
	})
}

// Forget drops a merged contribution.
func (c *Catalog) Forget(ctx context.Context, name string, origin model.Origin) error {
	return c.change(ctx, func() error {
		s, err := c.Find(name)
		if err != nil {
			return err
		}
		s.Locked(func(data *model.Summary) {
			err = state.CheckForget(name, origin, s.Own.Is(origin), data.Find(origin) != nil)
		})
		if err != nil {
			return err
		}
		if err := c.store(func(w storage.Writer) error { return state.DeleteOrigin(w, s, origin) }); err != nil {
			return err
		}
		s.Locked(func(data *model.Summary) { data.Forget(origin) })
		s.Remeasure()
		return nil
	})
}
