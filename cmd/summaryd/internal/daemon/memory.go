package daemon

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// ballastBytes spaces out garbage collections while the summaries are small: otherwise one starts
	// every few dozen batches. The ballast is never touched, so it takes only address space.
	ballastBytes = 12 << 20
	// A second in which less than idleBytes is allocated is idle.
	idleBytes = 1 << 20
)

// manageMemory sets Go's memory limit, and gives memory back to the system whenever the process goes
// idle, until the context ends.
func manageMemory(ctx context.Context, maxMemory int64) {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	if os.Getenv("GOMEMLIMIT") == "" && maxMemory > 0 && maxMemory < math.MaxInt64/2 {
		// The rest of twice maxMemory plus 256 MiB is for what Go does not count: code and the mapped file.
		debug.SetMemoryLimit(maxMemory + maxMemory/2 + 160<<20)
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var before, atRelease uint64
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		// A collection costs in proportion to the live heap, so it waits for garbage that is worth it.
		if allocated-before < idleBytes && allocated-atRelease > live/8 {
			runtime.GC() // Pooled buffers outlive one collection.
			debug.FreeOSMemory()
			atRelease = allocated
		}
		before = allocated
	}
}
