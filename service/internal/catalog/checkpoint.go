package catalog

import (
	"time"

	"github.com/summaryd/summaryd/storage"
)

const (
	checkpointInterval = time.Minute
	// The log may grow to the size of the summaries, so that large checkpoints take a fixed share of
	// the time, but only within these limits, which bound the replay at start-up.
	minLogBytes = 8 << 20
	maxLogBytes = 512 << 20
)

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
	c.drain()
	c.Expire(c.Now().TrustedMs)
	unsaved := c.Unsaved()
	if unsaved.Empty() && c.logBytes == 0 && !c.held.changed {
		return nil
	}
	err := c.store(func(w storage.Writer) error {
		if err := unsaved.Put(w); err != nil {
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
	unsaved.Saved()
	c.held.saved()
	c.logBytes, c.leastFullLog = 0, minLogBytes
	return nil
}
