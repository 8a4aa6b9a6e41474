// Package catalog is the backend of one node: it runs the state machine on a log and a store of its own.
//
// Every change takes its turn in one queue. The committer admits batches, logs all that are waiting
// in one commit, and passes them to the applier, which applies and acknowledges them while the next
// commit is under way. Any other change runs in the committer once the applier is idle.
package catalog

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Config is what a catalog runs on. Every field but MaxMemory and OnHalt is required.
type Config struct {
	Store Store
	// MaxCells is the most cells that one summary may hold.
	MaxCells int
	// MaxMemory is the most bytes that the summaries may take together.
	MaxMemory int64
	Logger    *slog.Logger
	Clock     clock.Source
	// OnHalt is called once, if a commit of unknown outcome ends all writing.
	OnHalt func()
}

// Catalog is a set of named summaries. Its methods may be called concurrently.
type Catalog struct {
	*state.Machine
	*clock.Clock
	config Config
	nodeID string

	// Only the committer changes these, so it reads them without the lock.
	lock sync.RWMutex
	// damaged has the cause for each summary that could not be loaded.
	damaged map[string]error
	behind  behind

	// intake is held for reading while a job is queued, so that Close can close the queue.
	intake sync.RWMutex
	closed bool
	queue  chan job
	// room bounds the bytes between Submit and acknowledgement.
	room    *semaphore.Weighted
	stopped chan error

	committer
}

// Open loads the store's checkpoints, replays its log and starts taking writes. The catalog takes
// over the store, even if Open fails.
func Open(config Config) (*Catalog, error) {
	c := newCatalog(config)
	upgrades, err := c.load()
	if err == nil {
		err = c.completeStore(upgrades)
	}
	if err != nil {
		return nil, errors.Join(err, config.Store.Close())
	}
	go c.commitLoop()
	go c.applyLoop()
	return c, nil
}

func newCatalog(config Config) *Catalog {
	return &Catalog{
		Machine: state.New(state.Config{MaxCells: config.MaxCells, MaxMemory: config.MaxMemory, Run: randomID()}), Clock: clock.New(config.Clock),
		config: config, damaged: map[string]error{}, behind: behind{},
		queue: make(chan job, queueLength), room: semaphore.NewWeighted(maxWaitingBytes), stopped: make(chan error),
		committer: committer{committed: make(chan []*write, 1), leastFullLog: minLogBytes},
	}
}

// Close finishes the waiting writes, takes a checkpoint and closes the store.
func (c *Catalog) Close() error {
	c.intake.Lock()
	defer c.intake.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	close(c.queue)
	return errors.Join(<-c.stopped, c.config.Store.Close())
}

// Backup returns the catalog as it is after every update submitted so far.
func (c *Catalog) Backup(ctx context.Context) (image *state.Image, err error) {
	err = c.exclusive(ctx, func() error {
		image = c.Image(c.Now().TrustedMs)
		image.Damaged = c.damagedNames()
		return nil
	})
	return image, err
}

func randomID() uint64 {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return binary.LittleEndian.Uint64(id[:])
}
