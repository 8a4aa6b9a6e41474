package catalog

import (
	"context"
	"time"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

const (
	checkpointInterval = time.Minute
	// retryAfter is how soon work that the disk refused is tried again.
	retryAfter = time.Second
	// The log may grow to the size of the summaries in memory, so that large checkpoints take a fixed share
	// of the time, but only within these limits, which bound the replay at start-up.
	minLogBytes = 32 << 20
	maxLogBytes = 256 << 20
	// minGrowthBytes is how far the head may always grow between checkpoints.
	minGrowthBytes = 16 << 20
)

// owes reports whether the log or the head has grown by so many times what calls for a checkpoint.
func (c *Catalog) owes(times int64) bool {
	// Cells that are written again and again would only be evicted to be brought back, so they get more room.
	growth := max(minGrowthBytes, 4*c.rewrittenBytes.Load())
	if c.MaxMemory > 0 {
		growth = min(growth, c.MaxMemory/4)
	}
	return c.logBytes.Load() >= times*min(max(c.MemoryBytes(), minLogBytes), maxLogBytes) || c.EvictableBytes()-c.savedBytes.Load() >= times*growth
}

func (c *Catalog) askForCheckpoint() {
	select {
	case c.due <- struct{}{}:
	default:
	}
}

func (c *Catalog) checkpointLoop(ctx context.Context) {
	ticker := time.NewTicker(checkpointInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			c.dropExpired()
		case <-c.due:
			if !c.owes(1) && !c.logFailing.Load() {
				continue
			}
		}
		for c.checkpoint(routine) != nil && c.haltedBy() == nil && pause(ctx, retryAfter) {
			c.dropExpired()
		}
	}
}

// pause reports false if the context ended meanwhile.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (c *Catalog) collectLoop(ctx context.Context) {
	for await(ctx, c.blocks.Collectable()) == nil {
		for !c.collect(ctx) && c.haltedBy() == nil && pause(ctx, retryAfter) {
		}
	}
}

// collect reports whether it deleted all the garbage that it could. What is left stays listed on disk.
func (c *Catalog) collect(ctx context.Context) bool { return c.blocks.Collect(ctx) == nil }

// dropExpired frees the stretches that retention no longer keeps. It works on a full disk.
func (c *Catalog) dropExpired() {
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
		horizon := s.Spec.Horizon(c.Now().TrustedMs)
		// Whoever is editing may be waiting for checkpointing. The summary's turn comes again.
		if horizon == model.AllBuckets.From || !s.editing.TryAcquire(1) {
			continue
		}
		defer s.editing.Release(1)
		for origin, before := range c.runs(s) {
			if after := before.Expire(writer, horizon); after != before {
				all = append(all, shortened{s, origin, before, after})
			}
		}
	}
	if len(all) == 0 {
		return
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
}
