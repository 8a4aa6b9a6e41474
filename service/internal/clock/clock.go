// Package clock tells the time in a way that a wrong wall clock cannot turn into a loss of rows.
package clock

import (
	"sync"
	"time"
)

const (
	// leapMs is the least step forward that is not taken for drift.
	leapMs = 1000
	// doubtMs is how long a leap must stand before it is believed.
	doubtMs = 60 * 60 * 1000
)

// Time is one moment, in Unix milliseconds.
type Time struct {
	// NowMs stamps rows and places ranges. It is never before TrustedMs.
	NowMs int64
	// TrustedMs decides what has expired. It never goes back, and follows a leap ahead an hour late.
	TrustedMs int64
}

// At returns the Time of a stamp, of which doubtedMs come from a leap that is not yet believed.
func At(nowMs, doubtedMs int64) Time { return Time{NowMs: nowMs, TrustedMs: nowMs - doubtedMs} }

// DoubtedMs returns how far a leap has put the stamp ahead of the trusted time.
func (t Time) DoubtedMs() int64 { return t.NowMs - t.TrustedMs }

// After returns the time as it is read by someone who has seen an earlier one.
func (t Time) After(earlier Time) Time {
	trusted := max(t.TrustedMs, earlier.TrustedMs)
	return Time{NowMs: max(t.NowMs, trusted), TrustedMs: trusted}
}

// Source reads the wall clock, and a clock that nobody can set.
type Source func() (wallMs, steadyMs int64)

var started = time.Now()

// System is the Source of the operating system.
func System() (wallMs, steadyMs int64) {
	now := time.Now()
	return now.UnixMilli(), now.Sub(started).Milliseconds()
}

// Clock watches a Source for leaps. Its methods may be called concurrently.
type Clock struct {
	source Source

	lock sync.Mutex
	last Time
	// offsetMs is the believed distance of the wall clock from the steady one.
	offsetMs int64
	// leap is nil unless the wall clock is ahead of that.
	leap *leap
}

type leap struct {
	// offsetMs is the least that has been seen since the steady time sinceMs.
	offsetMs, sinceMs int64
}

// New returns a clock that believes the source's present time.
func New(source Source) *Clock {
	wallMs, steadyMs := source()
	return &Clock{source: source, offsetMs: wallMs - steadyMs}
}

// Now returns the time.
func (c *Clock) Now() Time {
	c.lock.Lock()
	defer c.lock.Unlock()
	wallMs, steadyMs := c.source()
	c.observe(wallMs-steadyMs, steadyMs)
	c.last = Time{NowMs: wallMs, TrustedMs: steadyMs + c.offsetMs}.After(c.last)
	return c.last
}

func (c *Clock) observe(offsetMs, steadyMs int64) {
	switch {
	case offsetMs < c.offsetMs+leapMs:
		c.offsetMs = offsetMs
		c.leap = nil
	case c.leap == nil:
		c.leap = &leap{offsetMs: offsetMs, sinceMs: steadyMs}
	case steadyMs-c.leap.sinceMs <= doubtMs:
		c.leap.offsetMs = min(c.leap.offsetMs, offsetMs)
	default:
		c.offsetMs = min(c.leap.offsetMs, offsetMs)
		c.leap = nil
	}
}
