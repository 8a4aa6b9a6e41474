package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// pushesAtOnce keeps a large summary from holding up the others.
	pushesAtOnce = 4
	// maxRestShift makes a summary that is always refused travel in one round of 32.
	maxRestShift = 5
)

// task is one summary in a round.
type task struct {
	name    string
	summary *state.Summary
	*standing
	err error
}

// round pushes what has changed. Unless it is eager, it lets the summaries that were refused rest.
func (l *link) round(ctx context.Context, eager bool) error {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.turn.Release(1)
	start := time.Now()
	err := fault.Catch(func() error {
		defer l.release()
		return l.exchange(ctx, eager)
	})
	if ctx.Err() == nil {
		l.note(start, err)
	}
	return err
}

func (l *link) exchange(ctx context.Context, eager bool) error {
	tasks := l.tasks()
	if err := l.checkEpoch(ctx); err != nil {
		return plain(err)
	}
	if err := l.compareAll(ctx, tasks); err != nil {
		return plain(err)
	}
	var pushing errgroup.Group
	pushing.SetLimit(pushesAtOnce)
	for _, t := range tasks {
		switch {
		case t.err != nil:
		case t.rest > 0 && !eager:
			t.rest--
			t.err = t.refusal
		case !l.isCurrent(t.summary):
			pushing.Go(func() error {
				t.end(fault.Catch(func() error { return l.pushAfresh(ctx, t) }))
				return nil
			})
		}
	}
	_ = pushing.Wait() // Each task has its own error.
	return l.failureOf(tasks)
}

// tasks returns one for each summary that is pushed, and forgets those that are gone.
func (l *link) tasks() (tasks []*task) {
	standings := map[*state.Summary]*standing{}
	for _, name := range l.names() {
		t := &task{name: name}
		if t.summary, t.err = l.catalog.Find(name); t.err == nil {
			t.standing = l.standings[t.summary]
			if t.standing == nil {
				t.standing = &standing{oldest: model.AllBuckets.From}
			}
			standings[t.summary] = t.standing
		}
		tasks = append(tasks, t)
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	l.standings = standings
	return tasks
}

func (l *link) checkEpoch(ctx context.Context) error {
	l.wake(ctx)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reply, err := l.client.Compare(ctx, &peerv1.CompareRequest{})
	if err != nil || reply.GetEpoch() == l.epoch {
		return err
	}
	l.epoch = reply.GetEpoch()
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, st := range l.standings {
		st.compared, st.refusals, st.rest = false, 0, 0
	}
	return nil
}

// pushAfresh compares again if the upstream has changed since the round began.
func (l *link) pushAfresh(ctx context.Context, t *task) error {
	err := l.push(ctx, t)
	if !errors.Is(err, model.ErrStale) {
		return err
	}
	if err := l.compare(ctx, []*task{t}); err != nil || t.err != nil {
		return errors.Join(err, t.err)
	}
	return l.push(ctx, t)
}

func (t *task) end(err error) {
	t.err = plain(err)
	if transport.ErrorInfo(err) == nil {
		t.refusals, t.rest = 0, 0
		return
	}
	t.refusal, t.rest = t.err, 1<<min(t.refusals, maxRestShift)-1
	t.refusals++
}

// failureOf names the first summary that failed, of those that are still there.
func (l *link) failureOf(tasks []*task) error {
	failed := slices.DeleteFunc(tasks, func(t *task) bool {
		if t.err == nil {
			return true
		}
		s, err := l.catalog.Find(t.name)
		return s != t.summary || fault.ReasonOf(err) == fault.SummaryNotFound
	})
	switch len(failed) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("summary %s: %w", failed[0].name, failed[0].err)
	default:
		return fmt.Errorf("%d summaries failed; the first is %s: %w", len(failed), failed[0].name, failed[0].err)
	}
}
