package counters

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/summaryd/summaryd/summaries/internal/codec"
)

// Append encodes the counters in the order of their items. Each has its item and Low, then whatever
// appendRest adds.
func (t *Table) Append(b []byte, appendRest func([]byte, Counts) []byte) []byte {
	b = codec.AppendUints(b, len(t.slots))
	for _, key := range t.byItem() {
		c := &t.slots[key&slotMask]
		b = append(codec.AppendUints(b, int(c.length)), t.item(c)...)
		b = appendRest(codec.AppendUints(b, c.Low), c.Counts)
	}
	return b
}

// slotMask has room for MaxCapacity.
const slotMask = 1<<17 - 1

// byItem returns the slots in the order of their items, each in the low bits of a key. The others hold
// the first bytes in which items differ, so that mostly plain numbers are compared.
func (t *Table) byItem() []uint64 {
	if len(t.slots) == 0 {
		return nil
	}
	item := func(key uint64) []byte { return t.item(&t.slots[key&slotMask]) }
	keys, prefix := make([]uint64, len(t.slots)), item(0)
	for slot := range keys {
		if text := item(uint64(slot)); !bytes.HasPrefix(text, prefix) {
			prefix = prefix[:commonLength(text, prefix)]
		}
	}
	for slot := range keys {
		var start [8]byte
		copy(start[:], item(uint64(slot))[len(prefix):])
		keys[slot] = binary.BigEndian.Uint64(start[:])&^slotMask | uint64(slot)
	}
	slices.Sort(keys)

	for from, to := 0, 1; to <= len(keys); to++ {
		if to < len(keys) && keys[to]^keys[from] <= slotMask {
			continue
		}
		if to-from > 1 {
			slices.SortFunc(keys[from:to], func(a, b uint64) int { return bytes.Compare(item(a), item(b)) })
		}
		from = to
	}
	return keys
}

// Read decodes what Append wrote for a sketch of the given total weight. readRest completes an
// entry whose counts all equal its Low. Errors are left in r.
func Read(r *codec.Reader, capacity int, total uint64, readRest func(*Entry)) Table {
	count := r.Len("number of items", capacity)
	entries, unclaimed := make([]Entry, 0, count), total
	for range count {
		e := readEntry(r, unclaimed)
		if len(entries) > 0 && e.Item <= entries[len(entries)-1].Item {
			r.Failf("item %.40q is repeated or out of order", e.Item)
		}
		readRest(&e)
		if r.Err() != nil {
			return Table{}
		}
		unclaimed -= e.Low
		entries = append(entries, e)
	}
	if len(entries) < capacity && unclaimed > 0 {
		r.Failf("a counter is free, yet %d of the total weight belongs to no item", unclaimed)
	}
	return FromEntries(capacity, entries)
}

func readEntry(r *codec.Reader, maxLow uint64) Entry {
	item := string(r.Bytes("item", r.Len("item length", MaxItemBytes)))
	if err := CheckItem(item); err != nil {
		r.Failf("%w", err)
	}
	low := r.Uint("low", maxLow)
	if low == 0 {
		r.Failf("item %.40q has a counter but no weight", item)
	}
	return Entry{Exactly(low), item, Hash(item)}
}

func commonLength(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
