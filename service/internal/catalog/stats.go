package catalog

import (
	"time"

	"github.com/summaryd/summaryd/service/internal/model"
)

// Sizes returns what each summary holds, expired cells that are not yet freed included. It reads no disk.
func (c *Catalog) Sizes() map[string]model.Size {
	sizes := map[string]model.Size{}
	for _, s := range c.durableSummaries() {
		sizes[s.Name] = s.Size()
	}
	return sizes
}

// LogBytes returns the size of the log's records that no checkpoint covers.
func (c *Catalog) LogBytes() int64 { return c.logBytes.Load() }

// CheckpointAge returns how long ago the data file last held everything.
func (c *Catalog) CheckpointAge() time.Duration { return time.Since(*c.lastCheckpoint.Load()) }

// Refusing reports whether the disk keeps the catalog from taking writes.
func (c *Catalog) Refusing() bool { return c.refusal() != nil || c.logFailing.Load() }
