package model

import (
	"fmt"
	"math"
	"sync"
)

// row is all that a sketch is told of one. It weighs something.
type row struct {
	// value is NaN in a batch that has none.
	value      float64
	item       string
	weight     uint64
	at, bucket int64
	// number is the origin's version once it has the row.
	number uint64
}

// rowBuffer is as many rows as a sketch is given at a time.
type rowBuffer [125]row

var rowBuffers = sync.Pool{New: func() any { return new(rowBuffer) }}

func borrowRows() *rowBuffer { return rowBuffers.Get().(*rowBuffer) }

func (rows *rowBuffer) giveBack() {
	clear(rows[:]) // Their items would keep batches in memory.
	rowBuffers.Put(rows)
}

// fill sets rows to those of the batch from a given one on, but for their buckets. It returns those that
// weigh something.
func (b *Batch) fill(rows []row, from int, version uint64) []row {
	at := b.time(0)
	for i := range rows {
		r := &rows[i]
		r.value, r.weight, r.at, r.number = math.NaN(), 1, at, version+uint64(i)+1
	}
	for i := range min(len(rows), len(b.values)) {
		rows[i].value = b.values[from+i]
	}
	for i := range min(len(rows), b.items.len()) {
		rows[i].item = b.items.at(from + i)
	}
	for i := 0; i < len(rows) && len(b.times) > 1; i++ {
		rows[i].at = b.times[from+i]
	}
	if len(b.weights) == 0 {
		return rows
	}
	kept := rows[:0]
	for i, r := range rows {
		r.weight = b.weights[from+i]
		if r.weight > 0 {
			r.number = version + uint64(len(kept)) + 1
			kept = append(kept, r)
		}
	}
	return kept
}

// apply adds a batch's rows from the given one on, and returns how many of them no level keeps. The
// stored cells that they go to must be in the head.
func (c *Contribution) apply(batch *Batch, from int, run uint64) (expired int) {
	if from >= batch.Rows {
		return 0
	}
	router := batch.router()
	if c.backlog != nil && !c.backlog.router.same(router) {
		c.endBacklog()
	}
	if batch.fillsOneCell() {
		return c.applyDirectly(batch, from, router, run)
	}
	if c.backlog == nil {
		c.backlog = newBacklog(batch.Spec.Kind, router)
	}
	for stamp := c.Stamp + 1; from < batch.Rows; from += maxPieceRows {
		expired += c.queue(batch, from, min(from+maxPieceRows, batch.Rows), stamp, run)
	}
	return expired
}

func (c *Contribution) applyDirectly(batch *Batch, from int, router *router, run uint64) (expired int) {
	kind := batch.Spec.Kind
	slots, weight := router.route(batch.bucket(from)), batch.weightOf(from, batch.Rows)
	if len(slots) == 0 {
		return batch.Rows - from
	}
	if weight == 0 {
		return 0
	}
	c.drain()
	c.Stamp++
	labels, _ := batch.labelSet(from, nil)
	s := c.seriesOf(labels)
	c.makeCells(kind, s, slots, c.Stamp)
	c.countWeight(slots, weight)

	rows := borrowRows()
	defer rows.giveBack()
	for ; from < batch.Rows; from += len(rows) {
		some := batch.fill(rows[:min(len(rows), batch.Rows-from)], from, c.Version)
		c.addRows(kind, s, slots, some)
		c.advance(run, uint64(len(some)))
	}
	return 0
}

// makeCells makes sure that a series has cells in some slots, and notes that they change.
func (c *Contribution) makeCells(kind *Kind, s *series, slots []int64, stamp uint64) {
	for _, slot := range slots {
		target := s.find(slot)
		if target == nil {
			target = c.insert(s, &cell{bucket: slot, sketch: kind.clone(kind.empty)})
			c.count(slot, Total{Cells: 1})
		}
		c.markChanged(s, target, stamp)
	}
}

func (c *Contribution) countWeight(slots []int64, weight uint64) {
	for i := 0; i < len(slots) && weight > 0; i++ {
		c.count(slots[i], Total{Weight: weight})
	}
}

// addRows gives rows that have been counted to the sketches of a series in some slots.
func (c *Contribution) addRows(kind *Kind, s *series, slots []int64, rows []row) {
	for _, slot := range slots {
		target := s.find(slot)
		c.markChanged(s, target, c.Stamp)
		before := target.sketch.MemoryBytes()
		if target.shared {
			target.sketch, target.shared = kind.clone(target.sketch), false
		}
		mustAdd(kind.add(target.sketch, rows))
		c.head.Bytes += target.sketch.MemoryBytes() - before

		if target.stored && kind.Has(KeepsValues) {
			fresh := c.fresh[target]
			for i := range rows {
				fresh = append(fresh, rows[i].value)
			}
			c.fresh[target] = fresh
		}
	}
}

func mustAdd(err error) {
	if err != nil {
		panic(fmt.Sprintf("a sketch refused rows that were admitted: %v", err))
	}
}
