package catalog

import (
	"context"
	"time"
)

const (
	checkpointInterval = time.Minute
	// retryAfter is how soon work that the disk refused is tried again.
	retryAfter = time.Second
	// The log may grow to four times the size of the summaries in memory, so that large checkpoints take a fixed share
	// of the time, but only within these limits, which bound the replay at start-up.
	minLogBytes = 8 << 20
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
	return c.logBytes.Load() >= times*min(max(4*c.MemoryBytes(), minLogBytes), maxLogBytes) || c.EvictableBytes()-c.savedBytes.Load() >= times*growth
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
		for again := true; again; {
			again = !c.collect(ctx) && c.haltedBy() == nil && pause(ctx, retryAfter)
		}
	}
}

// collect reports whether it deleted all the garbage that it could. What is left stays listed on disk.
func (c *Catalog) collect(ctx context.Context) bool { return c.blocks.Collect(ctx) == nil }
