package model

import (
	"fmt"
	"strings"
)

// What a cell and a label set cost beside their sketch and text: their structs and map entries.
const (
	cellOverhead   = 56
	seriesOverhead = 128
)

// Contribution is the cells of one origin. Those in memory are its head. Where it also has stored
// cells, a cell in the head takes the place of the stored one.
type Contribution struct {
	History
	// Stamp rises with each change of its cells, and each cell has that of its last. It is this node's own.
	Stamp  uint64
	ledger ledger

	series map[LabelSet]*series
	// head is the cells and bytes in memory, and headSpan covers them.
	head     Size
	headSpan Span

	// stored is nil until a checkpoint. It has every change up to the stamp saved.
	stored       Stored
	storedWeight uint64
	saved        uint64
	// savedBefore is the stamp of the checkpoint before.
	savedBefore uint64
	// cold covers the stored cells that are not in the head.
	cold Spans

	// unsaved is what the head adds to the stored cells, and changed has the series with such cells.
	unsaved summedTotals
	changed []*series
	// fresh has the values of exact cells that the stored pages lack.
	fresh map[*cell][]float64
	// touched is scratch space: the cells of the batch being applied.
	touched []touchedCell
}

// touchedCell has its sketch's memory and weight from before the batch.
type touchedCell struct {
	*cell
	bytes  int
	weight uint64
}

// CellKey places a cell within a contribution.
type CellKey struct {
	Labels LabelSet
	Bucket int64
}

// NewContribution returns a contribution with no cells.
func NewContribution(l Ledger) *Contribution {
	return &Contribution{
		History: l.History, ledger: newLedger(l.Places),
		series: map[LabelSet]*series{}, unsaved: summedTotals{Totals: Totals{}}, fresh: map[*cell][]float64{},
	}
}

// Ledger returns the contribution's history and places. Later writes do not reach it.
func (c *Contribution) Ledger() Ledger { return Ledger{c.History, c.ledger.view()} }

// SetLedger replaces the contribution's history and places.
func (c *Contribution) SetLedger(l Ledger) {
	c.History = l.History
	c.ledger = newLedger(l.Places)
}

// Load is what the limits go by: the cells and bytes in memory, and the weight of all cells.
func (c *Contribution) Load() Size {
	return c.head.Plus(Size{Bytes: c.ledger.bytes, Weight: saturatingAdd(c.storedWeight, c.unsaved.size.Weight)})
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
	c.markChanged(s, c.insert(s, &cell{bucket: added.Bucket, sketch: added.Sketch, shared: true}), c.Stamp)
	c.unsaved.add(added.Bucket, Total{Cells: 1, Weight: added.Sketch.Count()})
	if c.Load().Weight > spec.Kind.MaxWeight {
		return fmt.Errorf("origin %s weighs more than a summary can", c.Origin)
	}
	if uint64(c.unsaved.size.Cells) > c.Version {
		return fmt.Errorf("origin %s has more cells than rows", c.Origin)
	}
	return nil
}

func (c *Contribution) insert(s *series, added *cell) *cell {
	s.insert(added)
	c.head.Cells++
	c.head.Bytes += cellOverhead + added.sketch.MemoryBytes()
	c.headSpan = c.headSpan.Union(BucketSpan(added.bucket))
	return added
}

func (c *Contribution) markChanged(s *series, changed *cell, stamp uint64) {
	changed.stamp, s.stamp = stamp, stamp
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

// expire drops the head's cells before the horizon.
func (c *Contribution) expire(horizon int64) {
	if c.headSpan.Empty() || c.headSpan.From >= horizon {
		return
	}
	for _, s := range c.series {
		s.removeAll(Span{c.headSpan.From, horizon}, func(*cell) bool { return true }, c.remove)
	}
	c.headSpan.From = horizon
	c.unsaved.dropBefore(horizon)
}

// apply adds a batch's rows from the given one on, and returns how many of them had expired. The
// stored cells that they go to must be in the head.
func (c *Contribution) apply(batch *Batch, from int, run uint64) (expired int) {
	kind, horizon := batch.Spec.Kind, batch.Spec.Horizon(batch.TrustedMs)
	var written uint64
	for s := range batch.stretches(from) {
		if s.bucket < horizon {
			expired += s.to - s.from
			continue
		}
		rows := batch.writtenRows(s)
		if rows == 0 {
			continue
		}
		target := c.writable(CellKey{s.labels, s.bucket}, kind)
		if err := kind.add(target.sketch, batch, s.from, s.to, c.Version+written); err != nil {
			panic(fmt.Sprintf("a sketch refused rows that were admitted: %v", err))
		}
		written += rows
		if kind.Has(KeepsValues) && target.stored {
			c.fresh[target] = append(c.fresh[target], batch.values[s.from:s.to]...)
		}
	}
	if written > 0 {
		c.Stamp++
	}
	c.advance(run, written)
	c.remeasureTouched()
	return expired
}

func (c *Contribution) writable(key CellKey, kind *Kind) *cell {
	s := c.seriesOf(key.Labels)
	target := s.find(key.Bucket)
	if target == nil {
		target = c.insert(s, &cell{bucket: key.Bucket, sketch: kind.clone(kind.empty)})
	}
	if target.stamp > c.Stamp {
		return target
	}
	c.markChanged(s, target, c.Stamp+1)
	c.touched = append(c.touched, touchedCell{target, target.sketch.MemoryBytes(), target.sketch.Count()})
	if target.shared {
		target.sketch, target.shared = kind.clone(target.sketch), false
	}
	return target
}

func (c *Contribution) remeasureTouched() {
	var added Total
	for i, touched := range c.touched {
		c.head.Bytes += touched.sketch.MemoryBytes() - touched.bytes
		added.Weight += touched.sketch.Count() - touched.weight
		if touched.weight == 0 {
			added.Cells++
		}
		if i+1 == len(c.touched) || c.touched[i+1].bucket != touched.bucket {
			c.unsaved.add(touched.bucket, added)
			added = Total{}
		}
	}
	clear(c.touched)
	c.touched = c.touched[:0]
}
