package model

import (
	"fmt"
	"iter"
	"strings"
)

// What a cell and a label set cost beside their sketch and text: their structs and map entries.
const (
	cellOverhead   = 80
	seriesOverhead = 240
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

	// What the next checkpoint must write and delete.
	changed []*cell
	dropped []CellKey
	fresh   map[*cell][]float64
	// touched is scratch space: the cells of the batch being applied.
	touched []*cell
}

// series is the cells of one label set.
type series struct {
	labels LabelSet
	cells  map[int64]*cell
	// recent saves a lookup for rows that come in time order.
	recent *cell
}

type cell struct {
	series *series
	bucket int64
	sketch Sketch
	// bytes is the sketch's memory as the contribution's size counts it.
	bytes int
	// shared means that a view may hold the sketch, so a writer must work on a copy.
	shared           bool
	changed, touched bool
}

// CellKey places a cell within a contribution.
type CellKey struct {
	Labels LabelSet
	Bucket int64
}

func newContribution(history History) *Contribution {
	return &Contribution{History: history, series: map[LabelSet]*series{}, fresh: map[*cell][]float64{}}
}

// Size returns how much the contribution holds.
func (c *Contribution) Size() Size { return c.size }

func (c *Contribution) find(key CellKey) *cell {
	s := c.series[key.Labels]
	if s == nil {
		return nil
	}
	if s.recent == nil || s.recent.bucket != key.Bucket {
		s.recent = s.cells[key.Bucket]
	}
	return s.recent
}

func (c *Contribution) insert(key CellKey, sketch Sketch) *cell {
	s := c.series[key.Labels]
	if s == nil {
		s = &series{labels: LabelSet(strings.Clone(string(key.Labels))), cells: map[int64]*cell{}}
		c.series[s.labels] = s
		c.size.Bytes += seriesOverhead + len(s.labels)
	}
	added := &cell{series: s, bucket: key.Bucket, sketch: sketch, bytes: sketch.MemoryBytes()}
	s.cells[key.Bucket], s.recent = added, added
	c.size = c.size.Plus(Size{Cells: 1, Weight: sketch.Count(), Bytes: cellOverhead + added.bytes})
	c.span = c.span.Union(Span{key.Bucket, key.Bucket + 1})
	return added
}

func (c *Contribution) remove(removed *cell) {
	s := removed.series
	delete(s.cells, removed.bucket)
	s.recent = nil
	if len(s.cells) == 0 {
		delete(c.series, s.labels)
		c.size.Bytes -= seriesOverhead + len(s.labels)
	}
	c.size.Cells--
	c.size.Weight -= removed.sketch.Count()
	c.size.Bytes -= cellOverhead + removed.bytes
	removed.changed = false
	c.dropped = append(c.dropped, CellKey{s.labels, removed.bucket})
}

// within yields the cells of a series that lie in a span with ends, in no fixed order.
func (s *series) within(span Span) iter.Seq[*cell] {
	return func(yield func(*cell) bool) {
		if span.Empty() {
			return
		}
		if span.To-span.From > int64(len(s.cells)) {
			for bucket, found := range s.cells {
				if span.Holds(bucket) && !yield(found) {
					return
				}
			}
			return
		}
		for bucket := span.From; bucket < span.To; bucket++ {
			if found := s.cells[bucket]; found != nil && !yield(found) {
				return
			}
		}
	}
}

// expire drops the cells before the horizon.
func (c *Contribution) expire(horizon int64) {
	if c.span.Empty() || c.span.From >= horizon {
		return
	}
	kept := Span{horizon, c.span.To}
	first := kept.To
	for _, s := range c.series {
		for old := range s.within(Span{c.span.From, horizon}) {
			c.remove(old)
		}
		if s.cells[horizon] != nil {
			first = horizon
		}
		for later := range s.within(Span{horizon, first}) {
			first = min(first, later.bucket)
		}
	}
	c.span = Span{first, kept.To}
}

// apply adds a batch's rows from the given one on, and returns how many of them had expired.
func (c *Contribution) apply(batch *Batch, from int, run uint64) (expired int) {
	kind, horizon := batch.Spec.Kind, batch.Spec.Horizon(batch.NowMs)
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
		written += rows
		target := c.writable(CellKey{s.labels, s.bucket}, kind)
		if err := kind.add(target.sketch, batch, s.from, s.to); err != nil {
			panic(fmt.Sprintf("a sketch refused rows that were admitted: %v", err))
		}
		if kind.Has(KeepsValues) {
			c.fresh[target] = append(c.fresh[target], batch.values[s.from:s.to]...)
		}
		c.size.Weight += batch.weightOf(s.from, s.to)
	}
	c.advance(run, written)
	c.remeasureTouched()
	return expired
}

func (c *Contribution) writable(key CellKey, kind *Kind) *cell {
	target := c.find(key)
	if target == nil {
		target = c.insert(key, kind.clone(kind.empty))
	}
	if target.touched {
		return target
	}
	if target.shared {
		target.sketch, target.shared = kind.clone(target.sketch), false
	}
	if !target.changed {
		target.changed, c.changed = true, append(c.changed, target)
	}
	target.touched, c.touched = true, append(c.touched, target)
	return target
}

func (c *Contribution) remeasureTouched() {
	for _, touched := range c.touched {
		bytes := touched.sketch.MemoryBytes()
		c.size.Bytes += bytes - touched.bytes
		touched.bytes, touched.touched = bytes, false
	}
	clear(c.touched)
	c.touched = c.touched[:0]
}

// growth returns exactly the cells and weight that apply would add.
func (c *Contribution) growth(batch *Batch, from int) (size Size) {
	horizon := batch.Spec.Horizon(batch.NowMs)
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
