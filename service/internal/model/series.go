package model

import (
	"cmp"
	"iter"
	"slices"
)

// maxListed is the most cells that a series keeps in a list. A list is smaller than a map and keeps
// its order, but a long one is slow to take rows that come out of order.
const maxListed = 64

// series is the cells of one label set. They are all in listed, by bucket, or all in mapped.
type series struct {
	labels LabelSet
	listed []*cell
	mapped map[int64]*cell
	// recent saves a lookup at each level for rows that come in time order.
	recent [MaxLevels]*cell
	// stamp is the highest of its cells. changed means that the contribution lists it as such.
	stamp   uint64
	changed bool
}

type cell struct {
	bucket int64
	sketch Sketch
	stamp  uint64
	// shared means that a view may hold the sketch, so a writer must work on a copy.
	shared bool
	// stored means that a checkpoint has taken the cell, as it was then.
	stored bool
	// paged means that it is an exact cell whose values are on disk, but for its fresh ones.
	paged bool
}

func (s *series) empty() bool { return len(s.listed)+len(s.mapped) == 0 }

// place returns where in the list a bucket is, or would go.
func (s *series) place(bucket int64) (int, bool) {
	if n := len(s.listed); n == 0 || s.listed[n-1].bucket < bucket {
		return n, false
	}
	return slices.BinarySearchFunc(s.listed, bucket, func(c *cell, bucket int64) int { return cmp.Compare(c.bucket, bucket) })
}

func (s *series) find(bucket int64) *cell {
	recent := &s.recent[LevelOf(bucket)]
	if *recent != nil && (*recent).bucket == bucket {
		return *recent
	}
	if place, found := s.place(bucket); found {
		*recent = s.listed[place]
	} else {
		*recent = s.mapped[bucket]
	}
	return *recent
}

func (s *series) insert(added *cell) {
	if len(s.listed) == maxListed {
		s.mapped = map[int64]*cell{}
		for _, listed := range s.listed {
			s.mapped[listed.bucket] = listed
		}
		s.listed = nil
	}
	s.recent[LevelOf(added.bucket)] = added
	if s.mapped != nil {
		s.mapped[added.bucket] = added
		return
	}
	place, _ := s.place(added.bucket)
	s.listed = slices.Insert(s.listed, place, added)
}

func (s *series) remove(bucket int64) {
	if place, found := s.place(bucket); found {
		s.listed = slices.Delete(s.listed, place, place+1)
	}
	delete(s.mapped, bucket)
	s.recent[LevelOf(bucket)] = nil
}

// removeAll calls remove with those cells in a span that are to go.
func (s *series) removeAll(span Span, goes func(*cell) bool, remove func(*series, *cell)) {
	var gone []*cell
	for found := range s.within(span) {
		if goes(found) {
			gone = append(gone, found)
		}
	}
	for _, found := range gone {
		remove(s, found)
	}
}

// within yields the cells that lie in some slots of the levels, in no fixed order.
func (s *series) within(span Span) iter.Seq[*cell] {
	return func(yield func(*cell) bool) {
		switch {
		case span.Empty():
		case s.mapped == nil:
			for i, _ := s.place(span.From); i < len(s.listed) && s.listed[i].bucket < span.To; i++ {
				if !yield(s.listed[i]) {
					return
				}
			}
		case span.To-span.From > int64(len(s.mapped)):
			for bucket, found := range s.mapped {
				if span.Holds(bucket) && !yield(found) {
					return
				}
			}
		default:
			for bucket := span.From; bucket < span.To; bucket++ {
				if found := s.mapped[bucket]; found != nil && !yield(found) {
					return
				}
			}
		}
	}
}
