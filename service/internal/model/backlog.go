package model

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	// A backlog is drained once it has rowsPerQueue for each label set, or reaches a limit. The limits
	// bound its memory, and how long a drain holds the summary's lock.
	rowsPerQueue    = 16
	maxBacklogRows  = 1 << 17
	maxBacklogBytes = 8 << 20
	maxQueues       = 1 << 15

	// The rows of a piece are numbered in 16 bits. So are the pieces, each of which takes some bytes.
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
	// queues has the number of each row's.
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

// lookUp returns the number of the queue of each of rows [from, to), or 0 where that takes more to find.
// Each step is a short loop of its own, so that the rows' misses of the processor's cache overlap.
func (b *backlog) lookUp(batch *Batch, from, to int) []uint32 {
	numbers, mask := batch.hashLabels(from, to), uint32(len(b.index)-1)
	for i, hash := range numbers {
		at := hash & mask
		for b.index[at].hash != hash && b.index[at].queue != 0 {
			at = (at + 1) & mask
		}
		numbers[i] = b.index[at].queue
	}
	var (
		labels  LabelSet
		scratch []byte
	)
	for i, number := range numbers {
		if labels, scratch = batch.labelSet(from+i, scratch); b.queues[number].labels != labels {
			numbers[i] = 0
		}
	}
	return numbers
}

// queueOf returns the number of a row's queue, and adds that if it is missing.
func (c *Contribution) queueOf(batch *Batch, row int) uint32 {
	labels, _ := batch.labelSet(row, nil)
	hash := batch.hashLabels(row, row+1)[0]
	if entry := c.backlog.find(labels, hash); entry.queue != 0 {
		return entry.queue
	}
	return c.backlog.add(c.seriesOf(labels), hash)
}

// queue counts rows [from, to) of a batch and puts them in the backlog. It returns how many no level keeps.
func (c *Contribution) queue(batch *Batch, from, to int, stamp, run uint64) (expired int) {
	b, p := c.backlog, piece{batch: batch, from: from, version: c.Version, queues: c.backlog.lookUp(batch, from, to)}
	var written uint64
	for row := from; row < to; {
		bucket := batch.bucket(row)
		slots, first, weight := b.router.route(bucket), row, uint64(0)
		for ; row < to && batch.inBucket(row, bucket); row++ {
			number := &p.queues[row-from]
			if len(slots) == 0 || batch.weight(row) == 0 {
				*number = 0
				continue
			}
			if *number == 0 {
				*number = c.queueOf(batch, row)
			}
			if q := &b.queues[*number]; q.bucket != bucket {
				q.bucket = bucket
				c.makeCells(b.kind, q.series, slots, stamp)
			}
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
	sorted, ends := b.sort()
	rows := borrowRows()
	defer rows.giveBack()
	for number := 1; number < len(ends); number++ {
		for places := range slices.Chunk(sorted[ends[number-1]:ends[number]], len(rows)) {
			c.addRuns(b.queues[number].series, b.gather(rows[:len(places)], places))
		}
	}
	c.head.Bytes -= b.bytes
	b.pieces, b.rows, b.bytes = nil, 0, 0
}

// waitingRow is where a row of the backlog is: in a piece, after so many rows of which so many count.
type waitingRow struct{ piece, after, counted uint16 }

// sort returns the rows of each queue in turn, and where each one's end.
func (b *backlog) sort() (sorted []waitingRow, ends []uint32) {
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

	sorted = make([]waitingRow, start)
	for n, p := range b.pieces {
		var counted uint16
		for i, number := range p.queues {
			if number != 0 {
				sorted[next[number]] = waitingRow{uint16(n), uint16(i), counted}
				next[number]++
				counted++
			}
		}
	}
	return sorted, next
}

func (b *backlog) gather(rows []row, places []waitingRow) []row {
	var bucket int64
	for i, place := range places {
		p, r := &b.pieces[place.piece], &rows[i]
		batch, at := p.batch, p.from+int(place.after)
		if !batch.inBucket(at, bucket) {
			bucket = batch.bucket(at)
		}
		r.value, r.weight, r.at, r.bucket = math.NaN(), batch.weight(at), batch.time(at), bucket
		r.number = p.version + uint64(place.counted) + 1
		if len(batch.values) > 0 {
			r.value = batch.values[at]
		} else if batch.items.len() > 0 {
			r.item = batch.items.at(at)
		}
	}
	return rows
}

// addRuns is addRows for rows of any buckets.
func (c *Contribution) addRuns(s *series, rows []row) {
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
