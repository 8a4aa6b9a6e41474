package model

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

const (
	// A backlog is drained once it has rowsPerQueue for each label set, or reaches a limit. The limits
	// bound its memory, and how long a drain holds the summary's lock.
	rowsPerQueue    = 16
	maxBacklogRows  = 1 << 16
	maxBacklogBytes = 4 << 20
	maxQueues       = 1 << 15

	maxPieceRows = 1 << 14
)

// labelSeed keeps a writer from choosing labels that collide.
var labelSeed = rand.Uint64()

// backlog has rows that wait to be sorted by label set. A row on its own would miss the processor's
// cache for its series, its cell and its sketch, and one batch has too few rows for each to share that.
//
// All else about a waiting row is done: its cells exist and are marked as changed, and the totals, the
// version and the stamp count it. So whatever reads a sketch calls drain first, and whatever may save
// or drop a changed cell calls endBacklog. The sort is stable, so no sketch shows when that happened.
type backlog struct {
	kind   *Kind
	router *router

	// queues[0] stands for rows that go nowhere. index is probed linearly, and is at most a quarter full.
	queues []queue
	index  []indexed

	pieces []piece
	// bytes is the memory that the pieces keep, which the head counts.
	rows, bytes int
}

// queue is a label set that has had rows in the backlog.
type queue struct {
	labels LabelSet
	series *series
	// bucket is that of its last row, for which it has cells.
	bucket int64
}

// indexed is the number of a queue, and the hash of its labels.
type indexed struct{ hash, queue uint32 }

// piece is some rows of a batch, from a given one on.
type piece struct {
	batch *Batch
	from  int
	// version is the origin's before them.
	version uint64
	// queues has the number of each row's. It starts with their hashes.
	queues []uint32
}

func newBacklog(kind *Kind, router *router) *backlog {
	return &backlog{kind: kind, router: router, queues: make([]queue, 1), index: make([]indexed, 4)}
}

// find returns the entry of some labels, or the free one that they would take.
func (b *backlog) find(labels LabelSet, hash uint32) *indexed {
	mask := uint32(len(b.index) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		if entry := &b.index[at]; entry.queue == 0 || entry.hash == hash && b.queues[entry.queue].labels == labels {
			return entry
		}
	}
}

// add returns the number of a new queue.
func (b *backlog) add(s *series, hash uint32) uint32 {
	if 4*len(b.queues) > len(b.index) {
		old := b.index
		b.index = make([]indexed, 2*len(old))
		for _, entry := range old {
			if entry.queue != 0 {
				*b.find(b.queues[entry.queue].labels, entry.hash) = entry
			}
		}
	}
	number := uint32(len(b.queues))
	*b.find(s.labels, hash) = indexed{hash, number}
	b.queues = append(b.queues, queue{labels: s.labels, series: s, bucket: AllBuckets.To})
	return number
}

// hashLabels returns a hash of the labels of each of rows [from, to), whether or not a column stands for all.
func (b *Batch) hashLabels(from, to int) []uint32 {
	hashes := make([]uint32, to-from)
	for i := range b.labels {
		column := &b.labels[i]
		for n, before := range hashes {
			hashes[n] = uint32(xxh3.HashStringSeed(column.at(min(from+n, column.len()-1)), labelSeed+uint64(before)))
		}
	}
	return hashes
}

// queue counts rows [from, to) of a batch and puts them in the backlog. It returns how many no level keeps.
func (c *Contribution) queue(batch *Batch, from, to int, stamp, run uint64) (expired int) {
	b, p := c.backlog, piece{batch: batch, from: from, version: c.Version, queues: batch.hashLabels(from, to)}
	var (
		scratch []byte
		labels  LabelSet
		written uint64
	)
	for row := from; row < to; {
		bucket := batch.bucket(row)
		slots, first, weight := b.router.route(bucket), row, uint64(0)
		for ; row < to && batch.inBucket(row, bucket); row++ {
			hash := p.queues[row-from]
			if len(slots) == 0 || batch.weight(row) == 0 {
				p.queues[row-from] = 0
				continue
			}
			labels, scratch = batch.labelSet(row, scratch)

			number := b.find(labels, hash).queue
			if number == 0 {
				number = b.add(c.seriesOf(labels), hash)
			}
			if b.queues[number].bucket != bucket {
				b.queues[number].bucket = bucket
				c.makeCells(b.kind, b.queues[number].series, slots, stamp)
			}
			p.queues[row-from] = number
			weight += batch.weight(row)
			written++
		}
		if len(slots) == 0 {
			expired += row - first
		}
		c.countWeight(slots, weight)
	}
	if written > 0 {
		c.Stamp = stamp
		c.advance(run, written)
		c.hold(p)
	}
	return expired
}

// hold adds a piece to the backlog, and drains that if it is due.
func (c *Contribution) hold(p piece) {
	b, bytes := c.backlog, p.batch.memoryBytes()
	b.pieces = append(b.pieces, p)
	b.rows += len(p.queues)
	b.bytes += bytes
	c.head.Bytes += bytes
	switch {
	case len(b.queues) > maxQueues:
		c.drain()
		c.backlog = newBacklog(b.kind, b.router)
	case b.rows >= min(rowsPerQueue*len(b.queues), maxBacklogRows), b.bytes > min(maxBacklogBytes, c.head.Bytes/2):
		c.drain()
	}
}

// drain gives the sketches all rows of the backlog.
func (c *Contribution) drain() {
	b := c.backlog
	if b == nil || b.rows == 0 {
		return
	}
	withRows(b.rows, func(rows []row) {
		ends := b.sort(rows)
		for number := 1; number < len(ends); number++ {
			c.drainQueue(b.queues[number].series, rows[ends[number-1]:ends[number]])
		}
	})
	c.head.Bytes -= b.bytes
	b.pieces, b.rows, b.bytes = nil, 0, 0
}

// sort fills rows with those of each queue in turn, and returns where each one's end.
func (b *backlog) sort(rows []row) (ends []uint32) {
	next := make([]uint32, len(b.queues))
	for _, p := range b.pieces {
		for _, number := range p.queues {
			next[number]++
		}
	}
	next[0] = 0
	var start uint32
	for number, count := range next {
		next[number] = start
		start += count
	}

	for _, p := range b.pieces {
		version, bucket := p.version, p.batch.bucket(p.from)
		for i, number := range p.queues {
			if number == 0 {
				continue
			}
			if !p.batch.inBucket(p.from+i, bucket) {
				bucket = p.batch.bucket(p.from + i)
			}
			version++
			at := next[number]
			next[number] = at + 1
			p.batch.fill(&rows[at], p.from+i, bucket, version)
		}
	}
	return next
}

func (c *Contribution) drainQueue(s *series, rows []row) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].bucket == rows[0].bucket {
			n++
		}
		c.addRows(c.backlog.kind, s, c.backlog.router.route(rows[0].bucket), rows[:n])
		rows = rows[n:]
	}
}

// endBacklog drains the backlog, and forgets which cells it has marked as changed.
func (c *Contribution) endBacklog() {
	c.drain()
	c.backlog = nil
}
