package model

import (
	"errors"
	"slices"
)

// MaxLevels counts the buckets themselves, which are level 0, and their rollups.
const MaxLevels = 4

// The buckets of all levels lie on one line of slots, so that whatever keeps or orders cells need not
// know of levels. A slot is a bucket's number within its level, plus the level times levelStride.
const levelStride = 1 << 52

// levelBuckets has every bucket and bin that a row can reach, with room to widen it.
var levelBuckets = Span{-levelStride * 3 / 8, levelStride * 3 / 8}

// LevelOf returns the level that a slot belongs to.
func LevelOf(slot int64) int {
	if slot < levelStride/2 {
		return 0
	}
	return int(min((slot-levelStride/2)/levelStride+1, MaxLevels-1))
}

// LevelSlots returns all the slots of a level.
func LevelSlots(level int) Span {
	middle := int64(level) * levelStride
	return Span{middle - levelStride/2, middle + levelStride/2}
}

// Levels is the widths of some rollups, in buckets. The zero Levels has none.
type Levels struct{ rollups [MaxLevels - 1]int64 }

// LevelsOf checks the widths of rollups.
func LevelsOf(widths []int64) (levels Levels, err error) {
	finer := int64(1)
	for i, width := range widths {
		if i == len(levels.rollups) || width <= finer || width%finer != 0 || width > maxBucketWidth.Milliseconds() {
			return Levels{}, errors.New("it has rollups that no spec allows")
		}
		levels.rollups[i], finer = width, width
	}
	return levels, nil
}

// Top returns the coarsest level.
func (l Levels) Top() int {
	if unused := slices.Index(l.rollups[:], 0); unused >= 0 {
		return unused
	}
	return len(l.rollups)
}

// Rollups returns the widths of the levels above 0.
func (l Levels) Rollups() []int64 { return l.rollups[:l.Top()] }

// Width returns how many buckets a cell of a level covers.
func (l Levels) Width(level int) int64 {
	if level == 0 {
		return 1
	}
	return l.rollups[level-1]
}

// Slot returns the slot of a level that holds a bucket.
func (l Levels) Slot(level int, bucket int64) int64 {
	if level == 0 {
		return bucket
	}
	return int64(level)*levelStride + FloorDiv(bucket, l.rollups[level-1])
}

// Slots returns the slots of a level that hold any of some buckets.
func (l Levels) Slots(level int, buckets Span) Span {
	if buckets = buckets.Intersect(levelBuckets); buckets.Empty() {
		return Span{}
	}
	return Span{l.Slot(level, buckets.From), l.Slot(level, buckets.To-1) + 1}
}

// AllSlots is Slots for every level.
func (l Levels) AllSlots(buckets Span) (slots Spans) {
	for level := range l.Top() + 1 {
		slots = slots.Append(l.Slots(level, buckets))
	}
	return slots
}

// Buckets returns the buckets that some slots of one level cover.
func (l Levels) Buckets(slots Span) Span {
	if slots.Empty() {
		return Span{}
	}
	level := LevelOf(slots.From)
	first, width := int64(level)*levelStride, l.Width(level)
	return Span{(slots.From - first) * width, (slots.To - first) * width}
}

// Widen returns some buckets with all others that share a coarsest cell with them.
func (l Levels) Widen(buckets Span) Span { return l.Buckets(l.Slots(l.Top(), buckets)) }
