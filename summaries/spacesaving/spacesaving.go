// Package spacesaving finds the heaviest items of a stream with a fixed number of counters.
//
// The algorithm is that of Metwally, Agrawal and El Abbadi, "Efficient Computation of Frequent and
// Top-k Elements in Data Streams" (ICDT 2005), with weights: a new item takes over the smallest
// counter, and inherits its count as error.
//
// The promise is that every item's true weight lies between its Low and High, always, through any
// merges, and that they differ by at most the total weight divided by the number of counters. Any
// item heavier than that has a counter. While there are no more items than counters, all counts are
// exact.
package spacesaving

import (
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/topn"
)

// Sketch summarises a stream of weighted items. It starts small and grows to a fixed size.
//
// A Sketch comes from New, Merge or UnmarshalBinary; the zero value is good only for the last. Add,
// Reset and UnmarshalBinary need the sketch to themselves. All else only reads, and may run concurrently.
type Sketch struct {
	options Options
	total   uint64
	// A counter's Estimate and High are its count, and Low is that less its error. No item without a
	// counter weighs more than the smallest count.
	leaders counters.Table
}

// New returns an empty sketch.
func New(options Options) (*Sketch, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Sketch{options: options, leaders: counters.New(options.Counters)}, nil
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
	if s.leaders.Full() {
		s.leaders.ReplaceSmallest(item, hash, counts(weight, s.leaders.Smallest().High+weight))
	} else {
		s.leaders.Insert(item, hash, counters.Exactly(weight))
	}
	return nil
}

func counts(low, count uint64) counters.Counts {
	return counters.Counts{Low: low, Estimate: count, High: count}
}

// Top returns the n leading items, or all that have a counter if they are fewer.
func (s *Sketch) Top(n int) topn.List {
	return counters.Top(s.leaders.Entries(), n, s.leaders.LeastHigh())
}

// Frequency returns the figures of any item, with a counter or not. Certain is as in a list of all
// the counters. An item without one has Estimate 0, and the smallest count as its High.
func (s *Sketch) Frequency(item string) topn.Item {
	untrackedHigh := s.leaders.LeastHigh()
	if c := s.leaders.Find(item, counters.Hash(item)); c != nil {
		return c.Answer(item, untrackedHigh)
	}
	return topn.Item{Item: item, High: untrackedHigh}
}

// Count returns the total weight added.
func (s *Sketch) Count() uint64 { return s.total }

// Options returns the options that the sketch was made with.
func (s *Sketch) Options() Options { return s.options }

// Reset empties the sketch. It keeps its options, and its memory for the next stream.
func (s *Sketch) Reset() {
	s.leaders.Reset()
	s.total = 0
}

// Clone returns a sketch that shares nothing with s.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	clone.leaders = s.leaders.Clone()
	return &clone
}

// MemoryBytes returns about how much memory the sketch holds now. It takes constant time.
func (s *Sketch) MemoryBytes() int {
	return int(unsafe.Sizeof(*s)) + s.leaders.HeapBytes()
}
