// Package catalog owns the summaries of one node. It is their only writer, and hands out views.
//
// Every change takes its turn in one queue. The committer admits batches, logs all that are waiting
// in one commit, and passes them to the applier, which applies and acknowledges them while the next
// commit is under way. Any other change runs in the committer once the applier is idle.
package catalog

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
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
	config Config
	identity
	// run names this process in the histories of the origins that it writes to.
	run uint64
	now func() clock.Time

	// Only the committer changes summaries, so it reads them without the lock.
	namesLock sync.RWMutex
	summaries map[string]*Summary
	// damaged has the cause for each summary that could not be loaded.
	damaged map[string]error
	behind  behind
	budget  budget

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
		config: config, run: randomID(), now: clock.New(config.Clock).Now, identity: identity{homes: map[model.Home]bool{}}, behind: behind{},
		summaries: map[string]*Summary{}, damaged: map[string]error{}, budget: budget{limit: config.MaxMemory},
		queue: make(chan job, queueLength), room: semaphore.NewWeighted(maxWaitingBytes), stopped: make(chan error),
		committer: committer{committed: make(chan []*write, 1), requests: newRequests(), leastFullLog: minLogBytes},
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

// NowMs returns the time that a row with none would get.
func (c *Catalog) NowMs() int64 { return c.now().NowMs }

func randomID() uint64 {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return binary.LittleEndian.Uint64(id[:])
}
