// Package hybrid finds the heaviest items of a stream with exact counters for the leaders and a
// Count-Min sketch for the rest.
//
// The layout is that of Roy, Khan and Alonso, "Augmented Sketch: Faster and More Accurate Stream
// Processing" (SIGMOD 2016). A tracked item touches only its counter. Any other item updates the
// Count-Min sketch conservatively, and takes over the smallest counter once its estimate is greater.
// Estimates are corrected for the sketch's noise, which is what it says of items that it never saw.
//
// The promise is that every item's true weight lies between its Low and High, always, through any
// merges. While there are no more items than counters, all figures are exact.
package hybrid

import (
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/internal/countmin"
	"github.com/summaryd/summaryd/summaries/topn"
)

// Sketch summarises a stream of weighted items. It starts small and grows to a fixed size.
//
// A Sketch comes from New, Merge or UnmarshalBinary; the zero value is good only for the last. Add,
// Reset and UnmarshalBinary need the sketch to themselves. All else only reads, and may run concurrently.
type Sketch struct {
	options Options
	total   uint64
	leaders counters.Table
	// rest never underestimates an item that has no counter. It is empty while a counter is free.
	rest countmin.Grid
	// untrackedHigh bounds the weight of every item that has no counter.
	untrackedHigh uint64
	noise         countmin.NoiseMeter
}

// New returns an empty sketch.
func New(options Options) (*Sketch, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Sketch{
		options: options,
		leaders: counters.New(options.Counters),
		rest:    countmin.New(options.Width, options.Depth),
	}, nil
}

// Add counts weight for item, which must be UTF-8 of at most 4,096 bytes, and is copied if kept.
// Weight 0 changes nothing. The total weight must stay under 2^63. After an error the sketch is
// unchanged.
func (s *Sketch) Add(item string, weight uint64) error {
	if weight > counters.MaxTotal-s.total {
		return counters.OverflowError(s.total, weight)
	}
	hash := counters.Hash(item)
	if c := s.leaders.Find(item, hash); c != nil {
		s.total += weight
		c.Add(weight)
		return nil
	}

	if err := counters.CheckItem(item); err != nil || weight == 0 {
		return err
	}
	s.total += weight
	if !s.leaders.Full() {
		s.leaders.Insert(item, hash, counters.Exactly(weight))
		return nil
	}
	high := s.rest.Add(hash, weight)
	if high <= s.leaders.Floor() || !s.promote(item, hash, weight, high) {
		s.untrackedHigh = max(s.untrackedHigh, high)
	}
	return nil
}

// promote gives the item the smallest counter if its estimate, high, is strictly greater.
func (s *Sketch) promote(item string, hash, weight, high uint64) bool {
	smallest := s.leaders.Smallest()
	if high <= smallest.High {
		return false
	}
	counts := untracked(high-weight, s.noise.Read(&s.rest))
	counts.Add(weight)
	s.evict(smallest.Hash, smallest.High)
	s.leaders.ReplaceSmallest(item, hash, counts)
	return true
}

// evict raises an item's cells to its upper bound. Adding would count twice what the cells held
// when it entered, and taking that out on entry would undercount the items that share them.
func (s *Sketch) evict(hash, high uint64) {
	s.rest.Raise(hash, high)
	s.untrackedHigh = max(s.untrackedHigh, high)
}

// untracked returns the counts of an item known only by the Count-Min sketch's estimate.
func untracked(estimate, noise uint64) counters.Counts {
	return counters.Counts{Estimate: estimate - min(estimate, noise), High: estimate}
}

// Top returns the n leading items, or all that have a counter if they are fewer.
func (s *Sketch) Top(n int) topn.List {
	return counters.Top(s.leaders.Entries(), n, s.untrackedHigh)
}

// Frequency returns the figures of any item, with a counter or not. Certain is as in a list of all
// the counters.
func (s *Sketch) Frequency(item string) topn.Item {
	hash := counters.Hash(item)
	if c := s.leaders.Find(item, hash); c != nil {
		return c.Answer(item, s.untrackedHigh)
	}
	counts := untracked(s.rest.Estimate(hash), s.rest.Noise())
	return counts.Answer(item, s.untrackedHigh)
}

// Reliability is 1 - noise / smallest counter, and at least 0. Near 0, items take counters by
// chance, so the end of the list means little; a wider sketch helps. The bounds hold regardless.
func (s *Sketch) Reliability() float64 {
	noise := s.rest.Noise()
	if noise == 0 {
		return 1
	}
	return max(0, 1-float64(noise)/float64(s.leaders.LeastHigh()))
}

// Count returns the total weight added.
func (s *Sketch) Count() uint64 { return s.total }

// Options returns the options that the sketch was made with.
func (s *Sketch) Options() Options { return s.options }

// Reset empties the sketch. It keeps its options, and its memory for the next stream.
func (s *Sketch) Reset() {
	s.leaders.Reset()
	s.rest.Reset()
	*s = Sketch{options: s.options, leaders: s.leaders, rest: s.rest}
}

// Clone returns a sketch that shares nothing with s.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	clone.leaders, clone.rest = s.leaders.Clone(), s.rest.Clone()
	return &clone
}

// MemoryBytes returns about how much memory the sketch holds now. It takes constant time.
func (s *Sketch) MemoryBytes() int {
	return int(unsafe.Sizeof(*s)) + s.leaders.HeapBytes() + s.rest.HeapBytes()
}
