package jetstream

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

// leastMargin covers the writes that are under way, and those of other nodes, in a small store.
const leastMargin = 256 << 20

// room is what a node knows of the space in JetStream. Its sizes are those of one copy, and 0 if they are not known.
type room struct {
	making chore

	lock sync.Mutex
	// The limits are the account's, the smallest server's, and the use at which NATS has refused a write.
	accountLimit, serverLimit, refusedAt int64
	// spent is all that this node has written. It may go up to allowed, before the fullest server is into its margin.
	spent, allowed int64
	// short, unless nil, is why the node adds no rows, and has not since the time shortSince.
	short      error
	shortSince time.Time
	// released is set once this shortage has seen the reserve gone. Only makeRoom uses it.
	released bool
	// logged is set once the log says that the store is full.
	logged bool
}

func (r *room) limit() (least int64) {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, limit := range []int64{r.accountLimit, r.serverLimit, r.refusedAt} {
		if limit > 0 {
			least = min(cmp.Or(least, limit), limit)
		}
	}
	return least
}

func (r *room) spentSoFar() int64 {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.spent
}

// measure takes reports that were asked for when so much had been spent. It keeps a margin on each server,
// since one in a cluster that passes its limit replicates nothing, not even a purge.
func (r *room) measure(reports []report, spent int64) {
	var limits, free []int64
	for _, report := range reports {
		if config := report.JetStream.Config; config != nil && config.MaxStorage > 0 {
			margin := max(config.MaxStorage/16, min(config.MaxStorage/4, leastMargin))
			limits = append(limits, config.MaxStorage)
			free = append(free, config.MaxStorage-margin-report.JetStream.Stats.Storage)
		}
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	if len(limits) > 0 {
		r.serverLimit = slices.Min(limits)
		r.allowed = spent + slices.Min(free)
	}
}

// spend refuses a write that would go into a server's margin.
func (r *room) spend(bytes int) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.serverLimit > 0 && r.spent+int64(bytes) > r.allowed {
		return storeFull(errors.New("a server is near its max_file_store"))
	}
	r.spent += int64(bytes)
	return nil
}

// spender spends room on what it writes.
type spender struct {
	io.Writer
	room *room
}

func (s spender) Write(p []byte) (int, error) {
	if err := s.room.spend(len(p)); err != nil {
		return 0, err
	}
	return s.Writer.Write(p)
}

func (r *room) shortage() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.short
}

// shortWithin reports whether room is short, and has been so for less than some time.
func (r *room) shortWithin(length time.Duration) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.short != nil && time.Since(r.shortSince) < length
}
