package counters

import "math/bits"

const (
	groupSize = 7
	// With this many counters to a group, one group in a hundred overflows.
	countersPerGroup = 3

	lowBits  = 0x0001010101010101
	highBits = 0x0080808080808080
)

// A group is a bucket of the index. Its tags are compared all at once, so a search for an absent
// item has no branch that the processor could mistake.
type group struct {
	tags  uint64 // a byte for each place: 0 where it is free, else the tagOf its counter's hash
	slots [groupSize]uint32
	// passed counts the counters that found this group full, and so are in a later one.
	passed uint32
}

func tagOf(hash uint64) uint64 { return hash>>32&0x7f | 0x80 }

// matches marks every place that has the tag, and now and then another that is in use.
func (g *group) matches(tag uint64) uint64 {
	difference := g.tags ^ tag*lowBits
	return (difference - lowBits) &^ difference & highBits
}

func firstPlace(marks uint64) uint { return uint(bits.TrailingZeros64(marks)) / 8 }

func (t *Table) home(hash uint64) int { return int(uint64(uint32(hash)) * uint64(len(t.index)) >> 32) }

func (t *Table) after(at int) int {
	if at++; at == len(t.index) {
		return 0
	}
	return at
}

// Find returns the item's counter, or nil. The pointer is valid until the next Insert.
func (t *Table) Find(item string, hash uint64) *Counter {
	at := t.home(hash)
	for range t.index {
		g := &t.index[at]
		for marks := g.matches(tagOf(hash)); marks != 0; marks &= marks - 1 {
			switch c := &t.slots[g.slots[firstPlace(marks)]]; {
			case int(c.length) != len(item):
			case isShort(item):
				if tail := len(item) - 8; word(item) == word(c.inline[:]) && word(item[tail:]) == word(c.inline[tail:]) {
					return c
				}
			case c.Hash == hash && string(t.item(c)) == item:
				return c
			}
		}
		if g.passed == 0 {
			break
		}
		at = t.after(at)
	}
	return nil
}

// reindex builds an index that suits the capacity of the slots.
func (t *Table) reindex() {
	t.index = make([]group, max(1, cap(t.slots)/countersPerGroup))
	for slot := range t.slots {
		t.link(uint32(slot))
	}
}

func (t *Table) link(slot uint32) {
	hash := t.slots[slot].Hash
	for at := t.home(hash); ; at = t.after(at) {
		g := &t.index[at]
		if free := ^g.tags & highBits; free != 0 {
			place := firstPlace(free)
			g.tags |= tagOf(hash) << (8 * place % 64)
			g.slots[place] = slot
			return
		}
		g.passed++
	}
}

func (t *Table) unlink(slot uint32) {
	hash := t.slots[slot].Hash
	for at := t.home(hash); ; at = t.after(at) {
		g := &t.index[at]
		for marks := g.matches(tagOf(hash)); marks != 0; marks &= marks - 1 {
			if place := firstPlace(marks); g.slots[place] == slot {
				g.tags &^= 0xff << (8 * place % 64)
				return
			}
		}
		g.passed--
	}
}
