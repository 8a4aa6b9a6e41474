package counters

import "math/bits"

// reindex builds an index, a power of two long, that suits the capacity of the slots.
func (t *Table) reindex() {
	t.index = make([]uint32, indexPerSlot<<bits.Len(uint(cap(t.slots)-1)))
	for slot := range t.slots {
		t.link(uint32(slot))
	}
}

func (t *Table) link(slot uint32) {
	mask := uint64(len(t.index) - 1)
	at := t.slots[slot].Hash & mask
	for t.index[at] != 0 {
		at = (at + 1) & mask
	}
	t.index[at] = slot + 1
}

// unlink closes the hole by moving later entries back. Tombstones would pile up under evictions.
func (t *Table) unlink(slot uint32) {
	mask := uint64(len(t.index) - 1)
	hole := t.slots[slot].Hash & mask
	for t.index[hole] != slot+1 {
		hole = (hole + 1) & mask
	}
	for at := (hole + 1) & mask; t.index[at] != 0; at = (at + 1) & mask {
		home := t.slots[t.index[at]-1].Hash
		if (at-home)&mask >= (at-hole)&mask {
			t.index[hole] = t.index[at]
			hole = at
		}
	}
	t.index[hole] = 0
}
