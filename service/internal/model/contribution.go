package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// What a cell and a label set cost beside their sketch and text: their structs and map entries.
const (
	cellOverhead   = 48
	seriesOverhead = 128
)

// Size is how much a summary, or a part of one, holds.
type Size struct {
	Cells  int
	Weight uint64
	Bytes  int
}

// Plus returns the sum of two sizes. The weight stops at the largest uint64.
func (s Size) Plus(other Size) Size {
	return Size{s.Cells + other.Cells, saturatingAdd(s.Weight, other.Weight), s.Bytes + other.Bytes}
}

// Contribution is the cells of one origin.
type Contribution struct {
	History
	size Size
	// span covers every cell, exactly.
	span   Span
	series map[LabelSet]*series
	totals totals
	ledger ledger

	// What the next checkpoint must write and delete.
	changed []*series
	dropped []CellKey
	fresh   map[*cell][]float64
	// touched is scratch space: the cells of the batch being applied.
	touched []touchedCell
}

type touchedCell struct {
	*cell
	// bytes is the sketch's memory as the contribution's size counts it.
	bytes int
	// weight is the same for its weight.
	weight uint64
}

// CellKey places a cell within a contribution.
type CellKey struct {
	Labels LabelSet
	Bucket int64
}

// NewContribution returns a contribution with no cells.
func NewContribution(l Ledger) *Contribution {
	return &Contribution{History: l.History, ledger: newLedger(l.Places), series: map[LabelSet]*series{}, totals: totals{}, fresh: map[*cell][]float64{}}
}

// Ledger returns the contribution's history and places. Later writes do not reach it.
func (c *Contribution) Ledger() Ledger { return Ledger{c.History, c.ledger.view()} }

// SetLedger replaces the contribution's history and places.
func (c *Contribution) SetLedger(l Ledger) {
	c.History = l.History
	c.ledger = newLedger(l.Places)
}

// Size returns how much the contribution holds.
func (c *Contribution) Size() Size { return c.size.Plus(Size{Bytes: c.ledger.bytes}) }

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
		c.size.Bytes += seriesOverhead + len(s.labels)
	}
	return s
}

// Insert adds a decoded cell, and refuses one that cannot belong with the others.
func (c *Contribution) Insert(spec *Spec, cell Cell) error {
	if c.find(cell.CellKey) != nil {
		return fmt.Errorf("origin %s has the same cell twice", c.Origin)
	}
	c.insert(c.seriesOf(cell.Labels), cell.Bucket, cell.Sketch).shared = true
	switch {
	case c.size.Weight > spec.Kind.MaxWeight:
		return fmt.Errorf("origin %s weighs more than a summary can", c.Origin)
	case uint64(c.size.Cells) > c.Version:
		return fmt.Errorf("origin %s has more cells than rows", c.Origin)
	default:
		return nil
	}
}

func (c *Contribution) insert(s *series, bucket int64, sketch Sketch) *cell {
	added := &cell{bucket: bucket, sketch: sketch}
	s.insert(added)
	c.size = c.size.Plus(Size{Cells: 1, Weight: sketch.Count(), Bytes: cellOverhead + sketch.MemoryBytes()})
	c.span = c.span.Union(Span{bucket, bucket + 1})
	c.totals.add(bucket, 1, sketch.Count())
	return added
}

func (c *Contribution) remove(s *series, removed *cell) {
	if s.remove(removed.bucket); s.empty() {
		delete(c.series, s.labels)
		c.size.Bytes -= seriesOverhead + len(s.labels)
	}
	c.size.Cells--
	c.size.Weight -= removed.sketch.Count()
	c.size.Bytes -= cellOverhead + removed.sketch.MemoryBytes()
	c.dropped = append(c.dropped, CellKey{s.labels, removed.bucket})
}

// expire drops the cells before the horizon.
func (c *Contribution) expire(horizon int64) {
	if c.span.Empty() || c.span.From >= horizon {
		return
	}
	for _, s := range c.series {
		for _, old := range slices.Collect(s.within(Span{c.span.From, horizon})) {
			c.remove(s, old)
		}
	}
	maps.DeleteFunc(c.totals, func(bucket int64, _ bucketTotal) bool { return bucket < horizon })
	c.span, _ = c.totals.from(horizon)
}

// apply adds a batch's rows from the given one on, and returns how many of them had expired.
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
		if kind.Has(KeepsValues) {
			c.fresh[target] = append(c.fresh[target], batch.values[s.from:s.to]...)
		}
	}
	c.advance(run, written)
	c.remeasureTouched()
	return expired
}

func (c *Contribution) writable(key CellKey, kind *Kind) *cell {
	s := c.seriesOf(key.Labels)
	target := s.find(key.Bucket)
	if target == nil {
		target = c.insert(s, key.Bucket, kind.clone(kind.empty))
	}
	if target.touched {
		return target
	}
	target.touched = true
	c.touched = append(c.touched, touchedCell{target, target.sketch.MemoryBytes(), target.sketch.Count()})
	if target.shared {
		target.sketch, target.shared = kind.clone(target.sketch), false
	}
	if target.changed {
		return target
	}
	if s.changed.Empty() {
		c.changed = append(c.changed, s)
	}
	target.changed, s.changed = true, s.changed.Union(Span{key.Bucket, key.Bucket + 1})
	return target
}

func (c *Contribution) remeasureTouched() {
	var added uint64
	for i, touched := range c.touched {
		c.size.Bytes += touched.sketch.MemoryBytes() - touched.bytes
		touched.touched = false
		added += touched.sketch.Count() - touched.weight
		if i+1 == len(c.touched) || c.touched[i+1].bucket != touched.bucket {
			c.totals.add(touched.bucket, 0, added)
			c.size.Weight += added
			added = 0
		}
	}
	clear(c.touched)
	c.touched = c.touched[:0]
}

// growth returns exactly the cells and weight that apply would add.
func (c *Contribution) growth(batch *Batch, from int) (size Size) {
	horizon := batch.Spec.Horizon(batch.TrustedMs)
	added := map[CellKey]bool{}
	for s := range batch.stretches(from) {
		weight := batch.weightOf(s.from, s.to)
		if s.bucket < horizon || weight == 0 {
			continue
		}
		size.Weight = saturatingAdd(size.Weight, weight)
		if key := (CellKey{s.labels, s.bucket}); c.find(key) == nil && !added[key] {
			added[CellKey{LabelSet(strings.Clone(string(s.labels))), s.bucket}] = true
		}
	}
	size.Cells = len(added)
	return size
}
