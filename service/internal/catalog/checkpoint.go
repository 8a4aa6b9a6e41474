package catalog

import (
	"time"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

const (
	checkpointInterval = time.Minute
	// The log may grow to the size of the summaries, so that large checkpoints take a fixed share of
	// the time, but only within these limits, which bound the replay at start-up.
	minLogBytes = 8 << 20
	maxLogBytes = 512 << 20
)

// unsavedSummary is what a checkpoint writes of one summary.
type unsavedSummary struct {
	*Summary
	changes []model.Changes
}

func (c *Catalog) logIsFull() bool {
	return int64(c.logBytes) >= max(int64(c.leastFullLog), min(c.MemoryBytes(), maxLogBytes))
}

// routineCheckpoint can fail without harm: the log still holds everything.
func (c *Catalog) routineCheckpoint() {
	if err := c.checkpoint(); err != nil {
		c.leastFullLog = c.logBytes + minLogBytes
	}
}

// checkpoint writes all that has changed and empties the log, in one transaction.
func (c *Catalog) checkpoint() error {
	c.settle()
	c.requests.trim(c.now().TrustedMs)
	unsaved := c.unsavedSummaries()
	if len(unsaved) == 0 && c.logBytes == 0 && !c.requests.changed() && !c.held.changed {
		return nil
	}
	err := c.store(func(w storage.Writer) error {
		if err := putUnsaved(w, unsaved); err != nil {
			return err
		}
		if err := c.requests.save(w); err != nil {
			return err
		}
		if err := c.held.save(w); err != nil {
			return err
		}
		return w.ClearLog()
	})
	if err != nil {
		return err
	}
	for _, s := range unsaved {
		s.saved()
	}
	c.requests.saved()
	c.held.saved()
	c.logBytes, c.leastFullLog = 0, minLogBytes
	return nil
}

func (c *Catalog) unsavedSummaries() (all []unsavedSummary) {
	for _, s := range c.List() {
		unsaved := unsavedSummary{Summary: s}
		s.with(func(data *model.Summary) {
			data.DropIdleProducers(c.now().TrustedMs)
			unsaved.changes = data.Unsaved()
		})
		s.remeasure()
		if len(unsaved.changes) > 0 {
			all = append(all, unsaved)
		}
	}
	return all
}

func putUnsaved(w storage.Writer, unsaved []unsavedSummary) error {
	for _, s := range unsaved {
		for _, changes := range s.changes {
			if err := putChanges(w, s.Summary, changes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s unsavedSummary) saved() {
	s.with(func(*model.Summary) {
		for _, changes := range s.changes {
			changes.Saved()
		}
	})
}
