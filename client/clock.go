package client

import (
	"sync/atomic"
	"time"
)

// wallEvery is how long a step of the wall clock can go unnoticed.
const wallEvery = 10 * time.Millisecond

// clock stamps rows. time.Now reads two clocks, which is half the cost of a row, so it mostly reads only
// the monotonic one.
type clock struct {
	start time.Time
	// The wall clock showed startUnixNs at start, as judged when checked had passed since then.
	startUnixNs, checked atomic.Int64
}

func newClock() *clock {
	c := &clock{start: time.Now()}
	c.startUnixNs.Store(c.start.UnixNano())
	return c
}

func (c *clock) nowMs() int64 {
	passed := time.Since(c.start)
	if passed-time.Duration(c.checked.Load()) > wallEvery {
		now := time.Now()
		passed = now.Sub(c.start)
		c.startUnixNs.Store(now.Add(-passed).UnixNano())
		c.checked.Store(int64(passed))
	}
	return (c.startUnixNs.Load() + int64(passed)) / int64(time.Millisecond)
}
