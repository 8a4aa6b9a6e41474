// Package catalog is the backend of one node: it runs the state machine on a log and a data file of its own.
//
// A writer checks its batch, waits for room, and brings its stored cells back into memory. The committer
// admits the batches in one order and logs all that are waiting in one record. Each summary then applies
// its own, in that order. A checkpoint freezes every summary at one place in the log, and writes in the
// background. Merges, forgets and deletes prepare aside, and count from one small transaction on.
//
// Locks are taken in this order: a summary's editing, its gate, the catalog's checkpointing, and then
// any of the rest, which are held only for a moment.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Config is what a catalog runs on. Logger, Clock and MaxCells are required.
type Config struct {
	// Store is nil for a catalog that keeps nothing on disk.
	Store Store
	// MaxCells is the most cells that one summary may hold in memory.
	MaxCells int
	// MaxMemory is the most bytes that the summaries may take together.
	MaxMemory int64
	Logger    *slog.Logger
	Clock     clock.Source
	// Node, Holds and HoldMs are as in state.Config.
	Node   string
	Holds  func(name string) bool
	HoldMs int64
	// OnHalt is called once, if a commit of unknown outcome ends all writing.
	OnHalt func()
	// OnCommit is given the time that each record took to log.
	OnCommit func(time.Duration)
}

// Catalog is a set of named summaries. Its methods may be called concurrently.
type Catalog struct {
	*state.Machine
	*clock.Clock
	config Config
	store  Store
	blocks *blocks.Store
	nodeID string

	lock      sync.RWMutex
	summaries map[string]*summary
	// damaged has each summary that could not be loaded.
	damaged map[string]damage
	behind  behind
	// changingBehind is held while behind is being stored.
	changingBehind sync.Mutex

	// edits counts the changes that sources must hear of.
	edits atomic.Uint64
	// SentMs is what was last given to NoteSent before the catalog was opened.
	SentMs int64
	// stranded is set while cells are held for upstreams that the catalog no longer has.
	stranded atomic.Bool

	// halted refuses every change after a commit of unknown outcome.
	halted atomic.Pointer[error]

	committer
	checkpointer
	room

	stop    context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

// Open loads the store, replays its log and starts taking writes. The catalog takes over the store,
// even if Open fails.
func Open(config Config) (*Catalog, error) {
	c := newCatalog(config)
	err := c.load(true)
	if err == nil {
		err = c.identify()
	}
	if err == nil && config.Holds != nil {
		err = c.NoteSent(c.SentMs)
	}
	if err != nil {
		return nil, errors.Join(err, c.closeFiles())
	}
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	c.close = sync.OnceValue(c.shutDown)
	go c.commitLoop()
	c.running.Go(func() { c.checkpointLoop(ctx) })
	c.running.Go(func() { c.collectLoop(ctx) })
	if c.stranded.Load() {
		c.running.Go(func() { c.releaseStranded(ctx) })
	}
	return c, nil
}

func newCatalog(config Config) *Catalog {
	c := &Catalog{
		Machine: state.New(state.Config{
			MaxCells: config.MaxCells, MaxMemory: config.MaxMemory, HasDisk: config.Store != nil, Run: rand.Uint64(),
			Node: config.Node, Holds: config.Holds, HoldMs: config.HoldMs,
		}),
		Clock: clock.New(config.Clock), config: config, store: config.Store,
		summaries: map[string]*summary{}, damaged: map[string]damage{}, behind: behind{},
	}
	if c.store == nil {
		c.store = noDisk{}
	}
	c.queue = make(chan job, queueLength)
	c.due = make(chan struct{}, 1)
	c.initRoom(config.MaxMemory)
	c.lastCheckpoint.Store(new(time.Now()))
	return c
}

// Close finishes the waiting writes, takes a checkpoint and closes the store. After that the data file
// alone holds everything.
func (c *Catalog) Close() error { return c.close() }

func (c *Catalog) shutDown() error {
	c.intake.Lock()
	c.closed = true
	c.intake.Unlock()
	c.stop()
	c.running.Wait()
	err := c.checkpoint(last)
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	c.stopped = true
	close(c.queue)
	if err == nil && c.log != nil {
		err = c.log.Remove()
		c.log = nil
	}
	c.collect(context.Background())
	return errors.Join(err, c.closeFiles())
}

func (c *Catalog) closeFiles() (err error) {
	if c.log != nil {
		err = c.log.Close()
	}
	return errors.Join(err, c.store.Close())
}
