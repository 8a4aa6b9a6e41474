package catalog

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Create makes an empty summary, unless there is one of that name and spec already.
func (c *Catalog) Create(ctx context.Context, name string, spec *model.Spec) (s *Summary, created bool, err error) {
	if err := model.CheckName(name); err != nil {
		return nil, false, err
	}
	err = c.change(ctx, func() error {
		if s, created, err = c.findOrMake(name, spec); err != nil {
			return err
		}
		if !created {
			return CheckSame(name, s.Spec, spec)
		}
		if err := c.store(func(w storage.Writer) error { return putHeader(w, s, s.own) }); err != nil {
			return err
		}
		c.publish(s)
		return nil
	})
	return s, created, err
}

// Delete removes a summary. Its entries stay in the log, under an id that nothing has any more.
func (c *Catalog) Delete(ctx context.Context, name string) error {
	return c.change(ctx, func() error {
		if _, err := c.Find(name); err != nil && c.damaged[name] == nil {
			return err
		}
		// What is deleted on purpose must not be fetched back from the peers.
		err := c.storeBehind(c.behind.with(name, false), func(w storage.Writer) error { return w.DropTable(tablePrefix + name) })
		if err != nil {
			return err
		}
		c.remove(name)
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
		s.with(func(data *model.Summary) {
			err = CheckForget(name, origin, data.Own().Origin == origin, data.Find(origin) != nil)
		})
		if err != nil {
			return err
		}
		if err := c.store(func(w storage.Writer) error { return deleteOrigin(w, s, origin) }); err != nil {
			return err
		}
		s.with(func(data *model.Summary) { data.Forget(origin) })
		s.remeasure()
		return nil
	})
}
