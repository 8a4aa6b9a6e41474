// Package cms finds the heaviest items of a stream with a Count-Min sketch and a list of leaders.
//
// The sketch is that of Cormode and Muthukrishnan, "An Improved Data Stream Summary: The Count-Min
// Sketch and its Applications" (2005), with the conservative update of Estan and Varghese (2002).
//
// The promise is that every item's true weight lies between its Low and High, always, through any
// merges. Estimate and High are the sketch's figure, which with probability Confidence is too high by
// at most Error times the total weight. Low is the weight seen while the item was listed.
package cms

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
	grid    countmin.Grid
	// A leader's High is its figure when last looked at. Other items may have raised its cells
	// since, so answers and evictions ask the grid again. Its Estimate is not kept up.
	leaders counters.Table
	// untrackedHigh bounds the weight of every item that has no counter.
	untrackedHigh uint64
}

// New returns an empty sketch.
func New(options Options) (*Sketch, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return &Sketch{
		options: options,
		grid:    countmin.New(options.width(), options.depth()),
		leaders: counters.New(options.Counters),
	}, nil
}

// Add counts weight for item, which must be UTF-8 of at most 4,096 bytes, and is copied if kept.
// Weight 0 changes nothing. The total weight must stay under 2^63. After an error the sketch is
// unchanged.
func (s *Sketch) Add(item string, weight uint64) error {
	if weight > counters.MaxTotal-s.total {
		return counters.OverflowError(s.total, weight)
	}
	if err := counters.CheckItem(item); err != nil || weight == 0 {
		return err
	}
	s.total += weight
	hash := counters.Hash(item)
	high := s.grid.Add(hash, weight)
	switch c := s.leaders.Find(item, hash); {
	case c != nil:
		c.Low += weight
		c.High = high
	case !s.leaders.Full():
		s.leaders.Insert(item, hash, counters.Counts{Low: weight, High: high})
	case high <= s.leaders.Floor() || !s.promote(item, hash, weight, high):
		s.untrackedHigh = max(s.untrackedHigh, high)
	}
	return nil
}

// promote lists the item in place of the smallest leader if its figure, high, is strictly greater.
func (s *Sketch) promote(item string, hash, weight, high uint64) bool {
	for {
		smallest := s.leaders.Smallest()
		if high <= smallest.High {
			return false
		}
		if figure := s.grid.Estimate(smallest.Hash); figure > smallest.High {
			smallest.High = figure
			continue
		}
		s.untrackedHigh = max(s.untrackedHigh, smallest.High)
		s.leaders.ReplaceSmallest(item, hash, counters.Counts{Low: weight, High: high})
		return true
	}
}

// counts returns an item's figures as they stand now.
func (s *Sketch) counts(hash, low uint64) counters.Counts {
	figure := s.grid.Estimate(hash)
	return counters.Counts{Low: low, Estimate: figure, High: figure}
}

func (s *Sketch) refresh(entries []counters.Entry) []counters.Entry {
	for i, e := range entries {
		entries[i].Counts = s.counts(e.Hash, e.Low)
	}
	return entries
}

// Top returns the n leading items, or all that have a counter if they are fewer.
func (s *Sketch) Top(n int) topn.List {
	return counters.Top(s.refresh(s.leaders.Entries()), n, s.untrackedHigh)
}

// Frequency returns the figures of any item, with a counter or not. Certain is as in a list of all
// the counters.
func (s *Sketch) Frequency(item string) topn.Item {
	hash := counters.Hash(item)
	counts := s.counts(hash, 0)
	if c := s.leaders.Find(item, hash); c != nil {
		counts.Low = c.Low
	}
	return counts.Answer(item, s.untrackedHigh)
}

// Count returns the total weight added.
func (s *Sketch) Count() uint64 { return s.total }

// Options returns the options that the sketch was made with.
func (s *Sketch) Options() Options { return s.options }

// Reset empties the sketch. It keeps its options, and its memory for the next stream.
func (s *Sketch) Reset() {
	s.leaders.Reset()
	s.grid.Reset()
	s.total, s.untrackedHigh = 0, 0
}

// Clone returns a sketch that shares nothing with s.
func (s *Sketch) Clone() *Sketch {
	clone := *s
	clone.leaders, clone.grid = s.leaders.Clone(), s.grid.Clone()
	return &clone
}

// MemoryBytes returns about how much memory the sketch holds now. It takes constant time.
func (s *Sketch) MemoryBytes() int {
	return int(unsafe.Sizeof(*s)) + s.leaders.HeapBytes() + s.grid.HeapBytes()
}
