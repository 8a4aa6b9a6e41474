package jetstream

import (
	"context"
	"sync"
	"time"
)

// chore is a job that many calls may ask for at once, and again and again. It rests between two runs, the longer the more they take.
type chore struct {
	lock sync.Mutex
	// done is nil unless the job runs, and is closed when it ends.
	done      chan struct{}
	restUntil time.Time
	// woken is set if the job has something to do that its latest run may have missed.
	woken bool
}

// run waits for the job, unless it has just been done. The job outlasts its caller.
func (c *chore) run(ctx context.Context, n *Node, job func(context.Context)) error {
	c.lock.Lock()
	if c.done == nil && (c.woken || !time.Now().Before(c.restUntil)) && n.spawn(func() { c.work(n, job) }) {
		c.done = make(chan struct{})
	}
	done := c.done
	c.lock.Unlock()
	if done == nil {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *chore) work(n *Node, job func(context.Context)) {
	c.lock.Lock()
	defer c.lock.Unlock()
	var began time.Time
	for again := true; again; again = c.woken && n.ctx.Err() == nil {
		began = time.Now()
		c.woken = false
		c.lock.Unlock()
		job(n.ctx)
		c.lock.Lock()
	}
	close(c.done)
	c.done = nil
	c.restUntil = time.Now().Add(max(n.config.Tuning.WatchEvery/2, min(4*time.Since(began), time.Minute)))
}

// wake ends the rest, since there is something new to do.
func (c *chore) wake() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.woken = true
}
