package model

import (
	"slices"
	"strings"
	"time"
)

// maxAhead is how far a row may lie ahead of the clock under a retention, which would never drop it.
const maxAhead = 24 * time.Hour

// CheckAhead refuses a row that is too far ahead of a time.
func (b *Batch) CheckAhead(nowMs int64) error {
	if b.Spec.retainMs[0] == forever {
		return nil
	}
	row := slices.IndexFunc(b.times, func(ms int64) bool { return ms > nowMs+maxAhead.Milliseconds() })
	if row < 0 {
		return nil
	}
	return badRow(row, "the time %s is over a day ahead of the server's clock, so the retention would not drop it; check its unit and zone",
		time.UnixMilli(b.times[row]).UTC().Format(time.RFC3339))
}

// Slots covers those that the batch's rows go to.
func (b *Batch) Slots() Spans {
	switch grid := b.Spec.Grid; {
	case b.Rows == 0:
		return nil
	case grid.Timed() && len(b.times) > 0:
		return b.Spec.Levels.AllSlots(Span{grid.BucketAt(slices.Min(b.times)), grid.BucketAt(slices.Max(b.times)) + 1})
	case len(b.bins) > 0:
		return Spans{{slices.Min(b.bins), slices.Max(b.bins) + 1}}
	default:
		return b.Spec.Levels.AllSlots(BucketSpan(b.bucket(0)))
	}
}

// router finds the slots that rows go to. Rows of one bucket often come together, so it keeps the last.
type router struct {
	levels   Levels
	horizons Horizons
	horizon  int64

	bucket int64
	slots  []int64
}

func (b *Batch) router() *router {
	spec := b.Spec
	return &router{levels: spec.Levels, horizons: spec.Horizons(spec.Levels, b.TrustedMs), horizon: spec.Horizon(b.TrustedMs), bucket: AllBuckets.To}
}

// same reports whether two routers give the same slots.
func (r *router) same(other *router) bool {
	return r.levels == other.levels && r.horizons == other.horizons && r.horizon == other.horizon
}

// route returns a bucket's slot at each level that keeps it. It is valid until the next call.
func (r *router) route(bucket int64) []int64 {
	if bucket == r.bucket {
		return r.slots
	}
	r.bucket, r.slots = bucket, r.slots[:0]
	for level := 0; bucket >= r.horizon && level <= r.levels.Top(); level++ {
		if slot := r.levels.Slot(level, bucket); slot >= r.horizons[level] {
			r.slots = append(r.slots, slot)
		}
	}
	return r.slots
}

// Keys returns the cells that the rows go to, in no order. It leaves out the slots that keep refuses,
// and rows that have expired or weigh nothing.
func (b *Batch) Keys(keep func(slot int64) bool) (keys []CellKey) {
	router, seen, single := b.router(), map[CellKey]bool{}, b.fillsOneCell()
	var (
		labels  LabelSet
		scratch []byte
	)
	for row := range b.Rows {
		if b.weight(row) == 0 {
			continue
		}
		labels, scratch = b.labelSet(row, scratch)
		for _, slot := range router.route(b.bucket(row)) {
			if keep(slot) && !seen[CellKey{labels, slot}] {
				key := CellKey{LabelSet(strings.Clone(string(labels))), slot}
				seen[key] = true
				keys = append(keys, key)
			}
		}
		if single {
			break
		}
	}
	return keys
}

// Weight returns what the rows from the given one on weigh, without those that have expired.
func (b *Batch) Weight(from int) (weight uint64) {
	router := b.router()
	for row := from; row < b.Rows; row++ {
		if len(router.route(b.bucket(row))) > 0 {
			weight = saturatingAdd(weight, b.weight(row))
		}
	}
	return weight
}
