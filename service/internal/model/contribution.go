package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
)

// What a cell and a label set cost beside their sketch and text: their structs and map entries.
const (
	cellOverhead   = 56
	seriesOverhead = 192
)

// Contribution is the cells of one origin. Those in memory are its head. Where it also has stored
// cells, a cell in the head takes the place of the stored one.
type Contribution struct {
	History
	// Stamp rises with each change of its cells, and each cell has that of its last. It belongs to this
	// node's copy, which Copy names.
	Stamp, Copy uint64
	Receipts    Receipts
	// First is the first bucket that this node has ever held of it, or one before that.
	First  int64
	ledger ledger

	series map[LabelSet]*series
	// head is the cells and bytes in memory, and headSpans covers those of each level.
	head      Size
	headSpans [MaxLevels]Span

	// stored is nil until a checkpoint. It has every change up to the stamp saved.
	stored       Stored
	storedWeight uint64
	saved        uint64
	// savedBefore is the stamp of the checkpoint before.
	savedBefore uint64
	// cold covers the stored cells that are not in the head.
	cold Spans

	// unsaved is what the head adds to the stored cells, and changed has the series with such cells.
	unsaved [MaxLevels]summedTally
	changed []*series
	// fresh has the values of exact cells that the stored pages lack.
	fresh map[*cell][]float64
	// backlog, if not nil, has rows that are counted and not yet in their sketches.
	backlog *backlog
}

// CellKey places a cell within a contribution.
type CellKey struct {
	Labels LabelSet
	// Bucket is a slot, which at level 0 is the bucket itself.
	Bucket int64
}

// NewContribution returns a contribution with no cells.
func NewContribution(l Ledger) *Contribution {
	return &Contribution{
		History: l.History, Copy: rand.Uint64(), First: AllBuckets.To, ledger: newLedger(l.Places),
		series: map[LabelSet]*series{}, fresh: map[*cell][]float64{},
	}
}

// Ledger returns the contribution's history and places. Later writes do not reach it.
func (c *Contribution) Ledger() Ledger { return Ledger{c.History, c.ledger.view()} }

// HasPlaces reports whether any producer has a place in it.
func (c *Contribution) HasPlaces() bool { return len(c.ledger.places) > 0 }

// SetLedger replaces the contribution's history and places.
func (c *Contribution) SetLedger(l Ledger) {
	c.History = l.History
	c.ledger = newLedger(l.Places)
}

// Load is what the limits go by: the cells and bytes in memory, and the weight of all cells.
func (c *Contribution) Load() Size {
	return c.head.Plus(Size{Bytes: c.ledger.bytes, Weight: saturatingAdd(c.storedWeight, c.unsaved[c.Levels.Top()].size.Weight)})
}

// HeadBytes is the memory that eviction could free.
func (c *Contribution) HeadBytes() int { return c.head.Bytes }

func (c *Contribution) find(key CellKey) *cell {
	if s := c.series[key.Labels]; s != nil {
		return s.find(key.Bucket)
	}
	return nil
}

// seriesOf adds the series if it is missing. The caller must then insert a cell.
func (c *Contribution) seriesOf(labels LabelSet) *series {
	s := c.series[labels]
	if s == nil {
		s = &series{labels: LabelSet(strings.Clone(string(labels)))}
		c.series[s.labels] = s
		c.head.Bytes += seriesOverhead + len(s.labels)
	}
	return s
}

// Insert adds a decoded cell that is not stored, and refuses one that cannot belong with the others.
func (c *Contribution) Insert(spec *Spec, added Cell) error {
	if c.find(added.CellKey) != nil {
		return fmt.Errorf("origin %s has the same cell twice", c.Origin)
	}
	c.Stamp = max(c.Stamp, c.saved+1)
	s := c.seriesOf(added.Labels)
	c.markChanged(s, c.insert(s, &cell{bucket: added.Bucket, sketch: added.Sketch, shared: true}), cmp.Or(added.Stamp, c.Stamp))
	unsaved := &c.unsaved[LevelOf(added.Bucket)]
	c.count(added.Bucket, Total{Cells: 1, Weight: added.Sketch.Count()})
	if max(c.Load().Weight, unsaved.size.Weight) > spec.Kind.MaxWeight {
		return fmt.Errorf("origin %s weighs more than a summary can", c.Origin)
	}
	if uint64(unsaved.size.Cells) > c.Version {
		return fmt.Errorf("origin %s has more cells than rows", c.Origin)
	}
	return nil
}

func (c *Contribution) count(slot int64, added Total) {
	c.unsaved[LevelOf(slot)].add(slot, added)
	c.First = min(c.First, c.Levels.Buckets(BucketSpan(slot)).To-1)
}

func (c *Contribution) insert(s *series, added *cell) *cell {
	s.insert(added)
	c.head.Cells++
	c.head.Bytes += cellOverhead + added.sketch.MemoryBytes()
	span := &c.headSpans[LevelOf(added.bucket)]
	*span = span.Union(BucketSpan(added.bucket))
	return added
}

func (c *Contribution) markChanged(s *series, changed *cell, stamp uint64) {
	changed.stamp, s.stamp = stamp, max(s.stamp, stamp)
	if !s.changed {
		s.changed = true
		c.changed = append(c.changed, s)
	}
}

func (c *Contribution) remove(s *series, removed *cell) {
	s.remove(removed.bucket)
	if s.empty() {
		delete(c.series, s.labels)

		c.head.Bytes -= seriesOverhead + len(s.labels)
	}
	c.head.Cells--
	c.head.Bytes -= cellOverhead + removed.sketch.MemoryBytes()
	delete(c.fresh, removed)
}

// expire drops the head's cells before the horizons.
func (c *Contribution) expire(horizons Horizons) {
	for level, horizon := range horizons {
		span := &c.headSpans[level]
		if span.Empty() || span.From >= horizon {
			continue
		}
		c.endBacklog()
		for _, s := range c.series {
			s.removeAll(Span{span.From, horizon}, func(*cell) bool { return true }, c.remove)
		}
		span.From = horizon
		c.unsaved[level].dropBefore(horizon)
	}
}

// headSpan covers the head's cells of all levels.
func (c *Contribution) headSpan() (span Span) {
	for _, level := range c.headSpans {
		span = span.Union(level)
	}
	return span
}
