// Package budget bounds the memory that reads take together.
//
// A read draws on a pool as it grows. When the pool is empty, one read at a time may overdraw, and the
// others wait. That one never waits, so reads that each hold part of the pool cannot block each other.
package budget

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// freeBytes is what a read may take without asking, so that most never touch the pool.
	freeBytes = 16 << 10
	// lingerAfter is when a view starts to pay for its sketches. Until writers have replaced or evicted
	// those, they are the head's.
	lingerAfter = time.Second
)

// Budget is the memory for reads. A nil Budget has no limit.
type Budget struct {
	// A read of up to small may use reserve beyond the pool. One that overdraws may grow to most.
	pool, reserve, small, most int64
	patience                   time.Duration

	lock sync.Mutex
	// drawn leaves out the overdrawn account. pinned is the sketches of the views that linger.
	drawn, pinned int64
	overdrawn     *Account
	// freed, if there are waiters, is closed when memory comes back.
	freed chan struct{}
}

// New returns a budget of about so many bytes, for which a read waits no longer than patience.
func New(bytes int64, patience time.Duration) *Budget {
	return &Budget{pool: bytes / 4, reserve: bytes / 16, small: bytes / 256, most: bytes / 4 * 3, patience: patience}
}

// Account is one call's part of a budget. It is safe for concurrent use. A nil Account has no limit.
type Account struct {
	budget *Budget
	ctx    context.Context
	// needed is what the call holds, and granted what it has drawn, which is done in steps.
	needed, granted atomic.Int64

	// The budget's lock guards these.
	pinned int64
	timers []*time.Timer
	closed bool
}

type accountKey struct{}

// Open returns a context that carries a new account, which the caller must close.
func (b *Budget) Open(ctx context.Context) (context.Context, *Account) {
	if b == nil {
		return ctx, nil
	}
	account := &Account{budget: b, ctx: ctx}
	return context.WithValue(ctx, accountKey{}, account), account
}

// Of returns the account of a context, or nil.
func Of(ctx context.Context) *Account {
	account, _ := ctx.Value(accountKey{}).(*Account)
	return account
}

// Another opens a second account with the budget of a context's, for work that ends before the call does.
func Another(ctx context.Context) (context.Context, *Account) {
	if account := Of(ctx); account != nil {
		return account.budget.Open(ctx)
	}
	return ctx, nil
}

// Take adds to what the call holds, or subtracts. It waits for room, and refuses a read that is too large.
func (a *Account) Take(bytes int) error {
	if a == nil || bytes == 0 || a.needed.Add(int64(bytes)) <= a.granted.Load()+freeBytes {
		return nil
	}
	b := a.budget
	if a.needed.Load() > b.most {
		return fault.New(fault.LimitExceeded, "the read needs more than the %d MiB of memory that one may take; "+
			"ask for fewer groups, a longer interval or a shorter range, or raise the server's --max-memory", b.most>>20)
	}
	freed := a.draw()
	if freed == nil {
		return nil
	}
	for tooLong := time.After(b.patience); freed != nil; freed = a.draw() {
		select {
		case <-freed:
		case <-a.ctx.Done():
			return a.ctx.Err()
		case <-tooLong:
			return fault.New(fault.LimitExceeded, "other reads have held the memory for reads for %v; try again, or raise the server's --max-memory", b.patience)
		}
	}
	return nil
}

// draw grants what the account needs and returns nil, or else returns what to wait for.
func (a *Account) draw() <-chan struct{} {
	b := a.budget
	b.lock.Lock()
	defer b.lock.Unlock()
	needed, granted := a.needed.Load(), a.granted.Load()
	if a.closed || needed <= granted {
		return nil
	}
	wanted := min(needed+needed/8, b.most)
	room := b.pool - b.pinned
	if needed <= b.small {
		room = b.pool + b.reserve
	}
	switch {
	case b.overdrawn == a:
	case b.drawn+wanted-granted <= room:
		b.drawn += wanted - granted
	case b.overdrawn == nil:
		b.overdrawn = a
		b.drawn -= granted
		b.wake()
	default:
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		return b.freed
	}
	a.granted.Store(wanted)
	return nil
}

func (b *Budget) wake() {
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// Give undoes a Take, for the call to use again. The pool gets it back with Close.
func (a *Account) Give(bytes int) {
	if a != nil {
		a.needed.Add(int64(-bytes))
	}
}

// TryTake is Take for a caller that holds the memory already, and so must let go of it before it waits.
func (a *Account) TryTake(bytes int) bool {
	if a == nil || a.needed.Add(int64(bytes)) <= a.granted.Load()+freeBytes {
		return true
	}
	if a.needed.Load() <= a.budget.most && a.draw() == nil {
		return true
	}
	a.Give(bytes)
	return false
}

// Pin counts sketches that a view shares with the head, if the call lingers. That holds up later reads.
func (a *Account) Pin(bytes int) {
	if a == nil || bytes <= freeBytes {
		return
	}
	b := a.budget
	b.lock.Lock()
	defer b.lock.Unlock()
	a.timers = append(a.timers, time.AfterFunc(lingerAfter, func() {
		b.lock.Lock()
		defer b.lock.Unlock()
		if !a.closed {
			a.pinned += int64(bytes)
			b.pinned += int64(bytes)
		}
	}))
}

// Share returns what the call holds, as a part of the most that it may. Other calls have no say in it.
func (a *Account) Share() float64 {
	if a == nil {
		return 0
	}
	return float64(a.needed.Load()) / float64(a.budget.most)
}

// Close gives everything back.
func (a *Account) Close() {
	if a == nil {
		return
	}
	b := a.budget
	b.lock.Lock()
	defer b.lock.Unlock()
	a.closed = true
	for _, timer := range a.timers {
		timer.Stop()
	}
	if a.granted.Load() == 0 && a.pinned == 0 {
		return
	}
	if b.overdrawn == a {
		b.overdrawn = nil
	} else {
		b.drawn -= a.granted.Load()
	}
	b.pinned -= a.pinned
	b.wake()
}
