package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Inspect reads all of a store, every block included, and describes its summaries. It writes nothing.
func Inspect(store Store) ([]*summaryv1.Summary, error) {
	c := offline(store)
	if err := c.load(false); err != nil {
		return nil, err
	}
	var all []*summaryv1.Summary
	for _, name := range c.Names() {
		entry := c.Entry(name)
		if s := c.summaries[name]; s != nil {
			for _, run := range c.runs(s) {
				if err := run.Verify(context.Background()); err != nil {
					entry = damagedEntry(name, err)
				}
			}
		}
		all = append(all, entry)
	}
	return all, nil
}

// Clean leaves a store with no log, and no block that it does not need. It takes over the store.
func Clean(store Store) error {
	c, err := Open(offline(store).config)
	if err != nil {
		return err
	}
	return cmp.Or(c.clean(), c.Close())
}

func (c *Catalog) clean() error {
	if names := c.damagedNames(); len(names) > 0 {
		return fmt.Errorf("summary %s is damaged; delete it first", names[0])
	}
	c.stop()
	c.running.Wait()
	if err := c.checkpoint(routine); err != nil {
		return err
	}
	// An erase passes over cells that have expired, so those must go to the last.
	err := c.shorten(func(run *blocks.Run, w *blocks.Writer, horizons model.Horizons) (*blocks.Run, error) {
		return run.Only(context.Background(), w, horizons.AllSlots(), model.Eraser{})
	})
	if err != nil {
		return err
	}
	var runs []*blocks.Run
	for _, s := range c.durableSummaries() {
		runs = slices.AppendSeq(runs, maps.Values(c.runs(s)))
	}
	return cmp.Or(c.blocks.Collect(context.Background()), c.blocks.Sweep(context.Background(), runs))
}
