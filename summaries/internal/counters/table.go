// Package counters is the fixed number of per-item counters at the heart of every top-n sketch,
// with the ranking, merging, encoding and limits that the sketches share.
package counters

import (
	"math"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Hash returns the one hash taken of an item. Stored sketches depend on it: it can never change.
func Hash(item string) uint64 { return xxh3.HashString(item) }

// Counts are the figures kept for an item: Low <= Estimate <= High.
type Counts struct {
	Low, Estimate, High uint64
}

// Exactly returns the counts of an item whose weight is known.
func Exactly(weight uint64) Counts { return Counts{weight, weight, weight} }

// Add raises all three figures.
func (c *Counts) Add(weight uint64) {
	c.Low += weight
	c.Estimate += weight
	c.High += weight
}

// Counter is an item's slot in a Table. Its owner may change the counts, but never lower High.
type Counter struct {
	Counts
	Hash uint64
	// An item that fits is inline[:length], so finding it reads nothing more. A longer one is
	// text[start:start+length], and a successor reuses that space, up to room bytes.
	inline       [inlineBytes]byte
	start        uint32
	length, room uint16
}

// Table holds up to a fixed number of counters, and grows as it fills. Nothing that it returns
// depends on which slot an item happens to have. Only Insert, Smallest and ReplaceSmallest write.
type Table struct {
	slots    []Counter
	text     []byte
	index    []group
	tree     []rank // built once the table is full
	capacity int
}

const (
	inlineBytes = 16
	roomStep    = 16
	firstSlots  = 4
	// Each growth copies the slots and builds the index again, so they are made few: fourfold, until the
	// room to spare would cost more.
	growth     = 4
	doubleFrom = 64
)

// New returns an empty table.
func New(capacity int) Table { return Table{capacity: capacity} }

// Full reports whether every counter is taken.
func (t *Table) Full() bool { return len(t.slots) == t.capacity }

// Insert gives a new item a free counter. It copies the item.
func (t *Table) Insert(item string, hash uint64, counts Counts) {
	if len(t.slots) == cap(t.slots) {
		slots := max(firstSlots, min(growth*len(t.slots), doubleFrom), 2*len(t.slots))
		t.reserve(min(t.capacity, slots))
	}
	t.slots = append(t.slots, Counter{})
	t.fill(uint32(len(t.slots)-1), item, hash, counts)
	if t.Full() {
		t.buildTree()
	}
}

// Reset empties the table, and keeps its memory.
func (t *Table) Reset() {
	clear(t.index)
	t.slots, t.text, t.tree = t.slots[:0], t.text[:0], t.tree[:0]
}

// Clone returns a table that shares nothing with t.
func (t *Table) Clone() Table {
	// The index is sized for the capacity of the slots, so the copy must have the same.
	slots := append(make([]Counter, 0, cap(t.slots)), t.slots...)
	return Table{slots, slices.Clone(t.text), slices.Clone(t.index), slices.Clone(t.tree), t.capacity}
}

// HeapBytes returns the memory that the table points to.
func (t *Table) HeapBytes() int {
	return cap(t.slots)*int(unsafe.Sizeof(Counter{})) + cap(t.text) +
		cap(t.index)*int(unsafe.Sizeof(group{})) + cap(t.tree)*int(unsafe.Sizeof(rank{}))
}

// LeastHigh returns the smallest High of a full table, and 0 while a counter is free. Unlike
// Smallest it does not write, and takes linear time.
func (t *Table) LeastHigh() uint64 {
	if !t.Full() {
		return 0
	}
	least := uint64(math.MaxUint64)
	for i := range t.slots {
		least = min(least, t.slots[i].High)
	}
	return least
}

func (t *Table) item(c *Counter) []byte {
	if c.length <= inlineBytes {
		return c.inline[:c.length]
	}
	return t.text[c.start : c.start+uint32(c.length)]
}

func (t *Table) fill(slot uint32, item string, hash uint64, counts Counts) {
	c := &t.slots[slot]
	if len(item) > max(inlineBytes, int(c.room)) {
		t.makeRoom(c, len(item))
	}
	c.Counts, c.Hash, c.length = counts, hash, uint16(len(item))
	copy(t.item(c), item)
	t.link(slot)
}

// makeRoom moves c to fresh space at the end of the text, abandoning its item.
func (t *Table) makeRoom(c *Counter, length int) {
	room := roomFor(length)
	c.start, c.length, c.room = 0, 0, 0
	if len(t.text)+room > cap(t.text) {
		t.repack(room)
	}
	c.start, c.room = uint32(len(t.text)), uint16(room)
	t.text = t.text[:len(t.text)+room]
}

func roomFor(length int) int {
	if length <= inlineBytes {
		return 0
	}
	return (length + roomStep - 1) / roomStep * roomStep
}

// repack copies the text to a buffer with at least extra bytes free, leaving abandoned space behind.
func (t *Table) repack(extra int) {
	used := 0
	for i := range t.slots {
		used += int(t.slots[i].room)
	}
	packed := make([]byte, 0, max(2*used, used+extra))
	for i := range t.slots {
		c := &t.slots[i]
		space := t.text[c.start : c.start+uint32(c.room)]
		c.start = uint32(len(packed))
		packed = append(packed, space...)
	}
	t.text = packed
}

// reserve makes space for n counters in all.
func (t *Table) reserve(n int) {
	t.slots = append(make([]Counter, 0, n), t.slots...)
	t.reindex()
}
