package catalog

import (
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// dropExpired frees the stretches that retention no longer keeps. It works on a full disk.
func (c *Catalog) dropExpired() {
	// What a failure leaves is out of sight, and its turn comes again.
	_ = c.shorten(func(run *blocks.Run, w *blocks.Writer, horizons model.Horizons) (*blocks.Run, error) {
		return run.Expire(w, horizons), nil
	})
}

// shorten replaces each run that has expired cells by what cut leaves of it.
func (c *Catalog) shorten(cut func(*blocks.Run, *blocks.Writer, model.Horizons) (*blocks.Run, error)) error {
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	type shortened struct {
		summary       *summary
		origin        model.Origin
		before, after *blocks.Run
	}
	var all []shortened
	writer := c.blocks.NewWriter()
	defer writer.Close()
	for _, s := range c.durableSummaries() {
		// Whoever is editing may be waiting for checkpointing. The summary's turn comes again.
		if !s.Spec().Grid.Timed() || !s.editing.TryAcquire(1) {
			continue
		}
		defer s.editing.Release(1)
		for origin, before := range c.runs(s) {
			after, err := cut(before, writer, before.Horizons(s.Spec(), c.Now().TrustedMs))
			if err != nil {
				return err
			}
			if after != before {
				all = append(all, shortened{s, origin, before, after})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	err := writer.Commit(func(w storage.Writer) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			err = putRun(w, all[i].summary.Summary, all[i].origin, all[i].before, all[i].after)
		}
		return err
	})
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].summary.Locked(func(data *model.Summary) { data.Find(all[i].origin).SetStored(all[i].after) })
	}
	return err
}
