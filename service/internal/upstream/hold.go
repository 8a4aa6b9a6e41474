package upstream

import (
	"context"
	"math"
	"time"

	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// inFlight is how long a write may take from its stamp to its cell. The cells that it may go to stay that long.
const inFlight = 5 * time.Minute

// release lets the cells expire that every upstream has, and those that have been held for too long.
func (s *Source) release() {
	s.releasing.Lock()
	defer s.releasing.Unlock()
	sentMs := s.catalog.Now().TrustedMs
	for _, name := range s.names() {
		if summary, err := s.catalog.Find(name); err == nil && summary.Spec().Grid.Timed() {
			sentMs = min(sentMs, s.releaseOne(summary).SentMs)
		}
	}
	// It only keeps a restart from counting long expired cells as unsent, so it need not be recent.
	if sentMs-s.notedMs > max(s.config.Hold/8, time.Minute).Milliseconds() && s.catalog.NoteSent(sentMs) == nil {
		s.notedMs = sentMs
	}
}

func (s *Source) releaseOne(summary *state.Summary) model.Hold {
	nowMs, changes := s.catalog.Now().TrustedMs, summary.Changes()
	hold := model.Hold{Sent: math.MaxUint64, SentMs: nowMs, FloorMs: nowMs - s.config.Hold.Milliseconds()}
	for _, l := range s.links {
		sent, sentMs := l.lastSent(summary, changes, nowMs)
		hold.Sent, hold.SentMs = min(hold.Sent, sent), min(hold.SentMs, sentMs-inFlight.Milliseconds())
		if sent != changes {
			l.countDropped(summary, hold.FloorMs)
		}
	}
	summary.Locked(func(data *model.Summary) { *data.Hold = hold })
	return hold
}

// lastSent returns when the upstream last had all of a summary, which has had so many changes by now.
func (l *link) lastSent(s *state.Summary, changes uint64, nowMs int64) (sent uint64, sentMs int64) {
	l.lock.Lock()
	defer l.lock.Unlock()
	st := l.standings[s]
	if st == nil {
		return 0, 0
	}
	if st.sent == changes {
		st.sentMs = nowMs
	}
	return st.sent, st.sentMs
}

// countDropped counts the cells that the upstream may lack, and that a later floor will let go.
func (l *link) countDropped(s *state.Summary, floorMs int64) {
	defer l.catalog.Pin()()
	cells := 0
	for _, origin := range l.expiring(s, floorMs) {
		// What cannot be read is reported by the push.
		_ = origin.Cells(context.Background(), func(model.Cell) error {
			cells++
			return nil
		})
	}
	if cells > 0 {
		l.dropped.Add(uint64(cells))
		l.config.Logger.Error("cells were dropped before an upstream was known to have them", "upstream", l.address, "summary", s.Name, "cells", cells)
	}
}

func (l *link) expiring(s *state.Summary, floorMs int64) (unsent []model.Unsent) {
	l.lock.Lock()
	defer l.lock.Unlock()
	st := l.standings[s]
	if st == nil {
		st = &standing{oldest: model.AllBuckets.From}
	}
	s.Locked(func(data *model.Summary) {
		asOfMs := data.HeldAsOf(floorMs)
		if st.had == nil {
			asOfMs = max(asOfMs, l.catalog.SentMs)
		}
		if asOfMs < floorMs {
			unsent = data.Unsent(st.had, func(levels model.Levels) model.Spans {
				return st.wanted(data.Spec, levels, asOfMs).Intersect(data.Spec.Held(levels, floorMs).Expired())
			})
		}
	})
	return unsent
}
