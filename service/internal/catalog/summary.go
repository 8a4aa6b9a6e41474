package catalog

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// wholeGate is the weight of a gate. Each write in flight takes 1.
const wholeGate = math.MaxInt64

// summary is a summary of the state machine, with what the catalog needs to run it.
type summary struct {
	*state.Summary
	// made is closed once the summary is visible, or has failed to be made. Until then it has one user.
	made    chan struct{}
	visible bool
	// durable means that the log or the data file has it, and stored that the data file does.
	durable, stored atomic.Bool

	// editing is held by whatever replaces or drops origins.
	editing *semaphore.Weighted
	// gate is held by each write from before its admission until it is applied. With all of it held,
	// no write is anywhere, and deleted can be set.
	gate    *semaphore.Weighted
	deleted bool
	turns   turns
	flights flights
	// submitted is the bytes of its batches since the last checkpoint.
	submitted atomic.Int64

	// unsaveable is set once damage has kept a checkpoint from saving it. It can still be read.
	unsaveable atomic.Pointer[error]
	// inHeld means that the catalog's held has its unsaved writes. Checkpointing guards it.
	inHeld bool
}

// damage is why the summary takes no rows, or nil.
func (s *summary) damage() error { return errorAt(s.unsaveable.Load()) }

func newSummary(s *state.Summary) *summary {
	return &summary{Summary: s, made: make(chan struct{}), editing: semaphore.NewWeighted(1), gate: semaphore.NewWeighted(wholeGate)}
}

// exclusive calls fn after all earlier writes are applied, and before any later one is admitted.
func (s *summary) exclusive(ctx context.Context, fn func() error) error {
	if err := s.gate.Acquire(ctx, wholeGate); err != nil {
		return err
	}
	defer s.gate.Release(wholeGate)
	if s.deleted {
		return state.NotFound(s.Name)
	}
	return fn()
}

// edit is exclusive for a change of the summary's origins.
func (s *summary) edit(ctx context.Context, fn func() error) error {
	if err := s.editing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.editing.Release(1)
	return s.exclusive(ctx, fn)
}

// own is Own for a caller that does not hold the gate.
func (s *summary) own() (own model.History) {
	s.Locked(func(data *model.Summary) { own = data.Own() })
	return own
}

func (c *Catalog) runOf(name string, spec *model.Spec, history model.History, stored model.Stored) *blocks.Run {
	return c.blocks.RunOf(blocks.Owner{Summary: name, Spec: spec, Origin: history.Origin, Levels: history.Levels}, stored)
}

// runs returns the stored cells of each origin.
func (c *Catalog) runs(s *summary) map[model.Origin]*blocks.Run {
	runs := map[model.Origin]*blocks.Run{}
	s.Locked(func(data *model.Summary) {
		for _, contribution := range data.Contributions() {
			runs[contribution.Origin] = c.runOf(s.Name, s.Spec(), contribution.History, contribution.Stored())
		}
	})
	return runs
}

// turns runs functions one at a time, in the order in which they were added. It has no goroutine of its own.
type turns struct {
	lock    sync.Mutex
	waiting []func()
	running bool
}

// add reports whether somebody must call run.
func (t *turns) add(fn func()) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.waiting = append(t.waiting, fn)
	return !t.running
}

// run returns once nothing is waiting, or at once if another goroutine is at it.
func (t *turns) run() {
	for t.runWaiting() {
	}
}

// runFirst is run for a caller that has other work. It leaves what is added meanwhile to a new goroutine.
func (t *turns) runFirst() {
	if t.runWaiting() {
		go t.run()
	}
}

// runWaiting reports whether more was added while it ran.
func (t *turns) runWaiting() bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.running {
		return false
	}
	waiting := t.waiting
	t.waiting, t.running = nil, true
	t.lock.Unlock()
	for _, fn := range waiting {
		fn()
	}
	t.lock.Lock()
	t.running = false
	return len(t.waiting) > 0
}
