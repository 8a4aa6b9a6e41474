package catalog

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Create makes an empty summary, unless there is one of that name and spec already.
func (c *Catalog) Create(ctx context.Context, name string, spec *model.Spec) (s *Summary, created bool, err error) {
	if err := model.CheckName(name); err != nil {
		return nil, false, err
	}
	err = c.alone(ctx, func() error {
		if s, created, err = c.findOrMake(name, spec); err != nil {
			return err
		}
		if !created {
			if err := s.Spec.Same(spec, "summary "+name, "the request"); err != nil {
				return fault.New(fault.NameTaken, "summary %s exists already, and %w", name, err)
			}
			return nil
		}
		if err := c.store(func(w storage.Writer) error { return putHeader(w, s, s.producers.origin) }); err != nil {
			return err
		}
		c.publish(s)
		return nil
	})
	return s, created, err
}

// Delete removes a summary. Its entries stay in the log, under an id that nothing has any more.
func (c *Catalog) Delete(ctx context.Context, name string) error {
	return c.alone(ctx, func() error {
		if _, err := c.Find(name); err != nil && c.damaged[name] == nil {
			return err
		}
		if err := c.store(func(w storage.Writer) error { return w.DropTable(tablePrefix + name) }); err != nil {
			return err
		}
		c.remove(name)
		return nil
	})
}

// Forget drops a merged contribution.
func (c *Catalog) Forget(ctx context.Context, name string, origin model.Origin) error {
	return c.alone(ctx, func() error {
		s, err := c.Find(name)
		if err != nil {
			return err
		}
		if err := s.checkMerged(origin); err != nil {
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

func (s *Summary) checkMerged(origin model.Origin) (err error) {
	s.with(func(data *model.Summary) {
		switch {
		case data.Own().Origin == origin:
			err = fault.New(fault.OwnOrigin, "origin %s holds the rows written to summary %s itself; to drop those, delete the summary", origin, s.Name)
		case data.Find(origin) == nil:
			err = fault.New(fault.OriginNotFound, "summary %s has no origin %s; describe lists those it has", s.Name, origin)
		}
	})
	return err
}
