package counters

import (
	"bytes"
	"math/bits"
)

// The smallest counter is the winner of a knock-out tournament (a loser tree: Knuth, volume 3,
// section 5.4.1). tree[0] is the winner, tree[n] the loser at node n, and slot s is the leaf
// len(tree)+s. A counter that grows does not tell the tree, so a rank may be too low, never too
// high; it is put right only if it wins. Counting a tracked item therefore costs nothing here.

// rank is a counter's place in the order of eviction: by High, then the hash's upper half, then item.
type rank struct {
	high uint64
	tag  uint64 // the hash's upper half, then the slot
}

const slotBits = 32

func (r rank) slot() uint32 { return uint32(r.tag) }

// Floor returns, at no cost, a figure that no High of a full table is below.
func (t *Table) Floor() uint64 { return t.tree[0].high }

// Smallest returns the counter of a full table that is next to be evicted.
func (t *Table) Smallest() *Counter {
	for {
		winner := t.tree[0]
		if c := &t.slots[winner.slot()]; c.High == winner.high {
			return c
		}
		t.replay(winner.slot())
	}
}

// ReplaceSmallest gives a new item the counter that Smallest has just returned. It copies the item.
func (t *Table) ReplaceSmallest(item string, hash uint64, counts Counts) {
	slot := t.tree[0].slot()
	t.unlink(slot)
	t.fill(slot, item, hash, counts)
	t.replay(slot)
}

func (t *Table) rankOf(slot uint32) rank {
	c := &t.slots[slot]
	return rank{c.High, c.Hash>>slotBits<<slotBits | uint64(slot)}
}

// replay plays the winner's matches again after its counter has changed.
func (t *Table) replay(slot uint32) {
	tree, winner := t.tree, t.rankOf(slot)
	for node := (uint(len(tree)) + uint(slot)) / 2; node > 0; node /= 2 {
		rival := tree[node]
		if (rival.tag^winner.tag)>>slotBits == 0 {
			winner, tree[node] = t.match(winner, rival)
			continue
		}
		// The outcome is a coin toss, so swap by a mask and not by a branch.
		_, borrow := bits.Sub64(rival.tag, winner.tag, 0)
		_, borrow = bits.Sub64(rival.high, winner.high, borrow)
		high, tag := (rival.high^winner.high)&-borrow, (rival.tag^winner.tag)&-borrow
		tree[node] = rank{rival.high ^ high, rival.tag ^ tag}
		winner = rank{winner.high ^ high, winner.tag ^ tag}
	}
	tree[0] = winner
}

func (t *Table) match(a, b rank) (winner, loser rank) {
	if t.before(a, b) {
		return a, b
	}
	return b, a
}

func (t *Table) before(a, b rank) bool {
	switch {
	case a.high != b.high:
		return a.high < b.high
	case a.tag>>slotBits != b.tag>>slotBits:
		return a.tag < b.tag
	default:
		return bytes.Compare(t.item(&t.slots[a.slot()]), t.item(&t.slots[b.slot()])) < 0
	}
}

func (t *Table) buildTree() {
	t.tree = t.tree[:cap(t.tree)]
	if len(t.tree) != len(t.slots) {
		t.tree = make([]rank, len(t.slots))
	}
	t.tree[0] = t.play(1)
}

// play records the losers at and below node, and returns the winner.
func (t *Table) play(node int) rank {
	if node >= len(t.tree) {
		return t.rankOf(uint32(node - len(t.tree)))
	}
	winner, loser := t.match(t.play(2*node), t.play(2*node+1))
	t.tree[node] = loser
	return winner
}
