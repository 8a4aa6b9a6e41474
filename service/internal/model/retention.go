package model

import (
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	maxRetain = 36600 * 24 * time.Hour
	// forever is the retention of a level that has none.
	forever = 0
)

// retention is a spec's levels, and how long it keeps each.
type retention struct {
	Levels   Levels
	retainMs [MaxLevels]int64
}

func (s *Spec) setRetention(given *summaryv1.Spec) (err error) {
	rollups := given.GetRollups()
	switch {
	case given.GetRetain() != nil && !s.Grid.Timed():
		return errors.New("retain drops old time buckets, so it needs a bucket width too")
	case len(rollups) > 0 && !s.Grid.Timed():
		return errors.New("a rollup joins time buckets, so it needs a bucket width too")
	case len(rollups) > 0 && s.Kind.Has(KeepsValues):
		return fmt.Errorf("kind %s keeps every value, so a rollup would only copy them; use kind quantile", s.Kind.Name)
	case len(rollups) >= MaxLevels:
		return fmt.Errorf("%d rollups are too many; the limit is %d", len(rollups), MaxLevels-1)
	}
	if s.message.Retain, err = s.setRetain(0, given.GetRetain()); err != nil {
		return err
	}
	for i, rollup := range rollups {
		if err := s.addRollup(i+1, rollup); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) setRetain(level int, given *durationpb.Duration) (_ *durationpb.Duration, err error) {
	if given == nil {
		return nil, nil
	}
	if s.retainMs[level], err = Millis(given, maxRetain); err != nil {
		return nil, fmt.Errorf("retain %w", err)
	}
	return Duration(s.retainMs[level]), nil
}

func (s *Spec) addRollup(level int, given *summaryv1.Rollup) error {
	ms, err := Millis(given.GetWidth(), maxBucketWidth)
	if err != nil {
		return fmt.Errorf("a rollup's width %w", err)
	}
	name, finerMs := "rollup "+DurationText(ms), s.Levels.Width(level-1)*s.Grid.WidthMs
	if ms <= finerMs || ms%finerMs != 0 {
		return fmt.Errorf("%s is not a multiple of the level before it, %s; each level is made of two or more whole buckets of that one",
			name, DurationText(finerMs))
	}
	s.Levels.rollups[level-1] = ms / s.Grid.WidthMs
	retain, err := s.setRetain(level, given.GetRetain())
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if kept, finer := s.retainMs[level], s.retainMs[level-1]; kept != forever && (finer == forever || kept < finer) {
		return fmt.Errorf("%s is kept %s, and the finer level of %s is kept %s; keep a rollup at least as long as the level before it",
			name, retainText(kept), DurationText(finerMs), retainText(finer))
	}
	s.message.Rollups = append(s.message.Rollups, &summaryv1.Rollup{Width: Duration(ms), Retain: retain})
	return nil
}

func retainText(ms int64) string {
	if ms == forever {
		return "for ever"
	}
	return "for " + DurationText(ms)
}

// CheckLevels refuses an origin whose levels no spec of this kind and grid can have.
func (s *Spec) CheckLevels(levels Levels) error {
	top := levels.Top()
	if top > 0 && (!s.Grid.Timed() || s.Kind.Has(KeepsValues) || levels.Width(top) > maxBucketWidth.Milliseconds()/s.Grid.WidthMs) {
		return errors.New("an origin has rollups that do not fit the spec")
	}
	return nil
}

// Horizons has the first slot of each level that has not expired.
type Horizons [MaxLevels]int64

// NoHorizons keeps all.
var NoHorizons = Horizons{LevelSlots(0).From, LevelSlots(1).From, LevelSlots(2).From, LevelSlots(3).From}

// Keeps reports whether a slot has not expired.
func (h Horizons) Keeps(slot int64) bool { return slot >= h[LevelOf(slot)] }

// Slots returns those of a level that have not expired.
func (h Horizons) Slots(level int) Span { return Span{h[level], LevelSlots(level).To} }

// AllSlots is Slots for every level.
func (h Horizons) AllSlots() (slots Spans) {
	for level := range h {
		slots = slots.Append(h.Slots(level))
	}
	return slots
}

// Expired returns all other slots.
func (h Horizons) Expired() Spans { return h.AllSlots().Complement() }

// Horizons returns what the spec keeps, at the given time, of an origin that has some levels.
func (s *Spec) Horizons(levels Levels, nowMs int64) Horizons {
	return s.horizons(levels, nowMs, math.MaxInt64)
}

func (s *Spec) horizons(levels Levels, nowMs, closedByMs int64) Horizons {
	horizons := NoHorizons
	for level := range levels.Top() + 1 {
		oldest := s.oldest(s.Grid, levels, level, nowMs)
		for _, f := range s.former {
			oldest = max(oldest, f.closed(s.Grid, levels, level, closedByMs))
		}
		if oldest != AllBuckets.From {
			horizons[level] = levels.Slot(level, oldest)
		}
	}
	return horizons
}

// Horizon returns the oldest bucket that takes rows at the given time.
func (s *Spec) Horizon(nowMs int64) int64 {
	oldest := s.oldest(s.Grid, s.Levels, s.Levels.Top(), nowMs)
	for _, f := range s.former {
		oldest = max(oldest, f.closed(s.Grid, f.Levels, f.Levels.Top(), f.untilMs))
	}
	return oldest
}

// Covering returns the width of the finest level that keeps a bucket, or else of the coarsest.
func (s *Spec) Covering(bucket, nowMs int64) int64 {
	horizons, level := s.Horizons(s.Levels, nowMs), 0
	for level < s.Levels.Top() && !horizons.Keeps(s.Levels.Slot(level, bucket)) {
		level++
	}
	return s.Levels.Width(level)
}

// oldest returns the first bucket that is kept of one level of an origin. A level goes by the retention
// of its width or of the next finer one, and in whole buckets of the level above it. The coarsest is
// all that is left of its rows, so it has the longest retention.
func (r *retention) oldest(grid Grid, levels Levels, level int, nowMs int64) int64 {
	ours, unit := r.Levels.Top(), levels.Width(level)
	if level < levels.Top() {
		for r.Levels.Width(ours) > unit {
			ours--
		}
		unit = levels.Width(level + 1)
	}
	if r.retainMs[ours] == forever {
		return AllBuckets.From
	}
	return FloorDiv(grid.BucketAt(nowMs-r.retainMs[ours]), unit) * unit
}
