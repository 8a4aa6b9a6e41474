package model

import "fmt"

// touchedCell has its sketch's memory and weight from before the batch.
type touchedCell struct {
	*cell
	bytes  int
	weight uint64
}

// apply adds a batch's rows from the given one on, and returns how many of them no level keeps. The
// stored cells that they go to must be in the head.
func (c *Contribution) apply(batch *Batch, from int, run uint64) (expired int) {
	kind, router := batch.Spec.Kind, batch.router()
	var written uint64
	var sketches [MaxLevels]Sketch
	for s := range batch.stretches(from) {
		slots := router.route(s.bucket)
		if len(slots) == 0 {
			expired += s.to - s.from
			continue
		}
		rows := batch.writtenRows(s)
		if rows == 0 {
			continue
		}
		series := c.seriesOf(s.labels)
		for i, slot := range slots {
			target := c.writable(series, slot, kind)
			sketches[i] = target.sketch
			if kind.Has(KeepsValues) && target.stored {
				c.fresh[target] = append(c.fresh[target], batch.values[s.from:s.to]...)
			}
		}
		if err := kind.add(sketches[:len(slots)], batch, s.from, s.to, c.Version+written); err != nil {
			panic(fmt.Sprintf("a sketch refused rows that were admitted: %v", err))
		}
		written += rows
	}
	if written > 0 {
		c.Stamp++
	}
	c.advance(run, written)
	for level, touched := range c.touched {
		c.remeasure(touched)
		clear(touched)
		c.touched[level] = touched[:0]
	}
	return expired
}

func (c *Contribution) writable(s *series, slot int64, kind *Kind) *cell {
	target := s.find(slot)
	if target == nil {
		target = c.insert(s, &cell{bucket: slot, sketch: kind.clone(kind.empty)})
	}
	if target.stamp > c.Stamp {
		return target
	}
	c.markChanged(s, target, c.Stamp+1)
	touched := &c.touched[LevelOf(slot)]
	*touched = append(*touched, touchedCell{target, target.sketch.MemoryBytes(), target.sketch.Count()})
	if target.shared {
		target.sketch, target.shared = kind.clone(target.sketch), false
	}
	return target
}

func (c *Contribution) remeasure(cells []touchedCell) {
	var added Total
	for i, touched := range cells {
		c.head.Bytes += touched.sketch.MemoryBytes() - touched.bytes
		added.Weight += touched.sketch.Count() - touched.weight
		if touched.weight == 0 {
			added.Cells++
		}
		if i+1 == len(cells) || cells[i+1].bucket != touched.bucket {
			c.count(touched.bucket, added)
			added = Total{}
		}
	}
}
