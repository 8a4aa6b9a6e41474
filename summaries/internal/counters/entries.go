package counters

import (
	"cmp"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/summaries/topn"
)

// Entry is a copy of a counter, for reads to sort and change as they like.
type Entry struct {
	Counts
	Item string
	Hash uint64
}

// Entries copies the counters out, in no particular order.
func (t *Table) Entries() []Entry {
	length := 0
	for i := range t.slots {
		length += int(t.slots[i].length)
	}
	// Once grown, the builder never moves, so all the items share one allocation.
	var text strings.Builder
	text.Grow(length)
	entries := make([]Entry, len(t.slots))
	for i := range t.slots {
		c, start := &t.slots[i], text.Len()
		text.Write(t.item(c))
		entries[i] = Entry{c.Counts, text.String()[start:], c.Hash}
	}
	return entries
}

// FromEntries returns a table of at most capacity entries, whose items must all differ.
func FromEntries(capacity int, entries []Entry) Table {
	t := New(capacity)
	if len(entries) == 0 {
		return t
	}
	room := 0
	for _, e := range entries {
		room += roomFor(len(e.Item))
	}
	t.repack(room)
	t.reserve(len(entries))
	for _, e := range entries {
		t.Insert(e.Item, e.Hash, e.Counts)
	}
	return t
}

// Top lists the n entries with the greatest estimates, given a bound on every item that has no
// entry. It reorders entries.
func Top(entries []Entry, n int, untrackedHigh uint64) topn.List {
	n = min(max(n, 0), len(entries))
	sortFirst(entries, n, func(a, b Entry) int { return falling(a.Estimate, b.Estimate, a.Item, b.Item) })
	list := topn.List{Items: make([]topn.Item, n), UnlistedHigh: untrackedHigh}
	for _, e := range entries[n:] {
		list.UnlistedHigh = max(list.UnlistedHigh, e.High)
	}
	for i, e := range entries[:n] {
		// A caller that keeps one item should not keep the whole table's text alive.
		list.Items[i] = e.Answer(strings.Clone(e.Item), list.UnlistedHigh)
	}
	return list
}

// Answer reports the counts of an item, given a bound on the items that are not listed. An item
// with no counter, whose Low is 0, is never certain.
func (c *Counts) Answer(item string, unlistedHigh uint64) topn.Item {
	certain := c.Low > 0 && c.Low >= unlistedHigh
	return topn.Item{Item: item, Estimate: c.Estimate, Low: c.Low, High: c.High, Certain: certain}
}

// Largest returns the n entries with the greatest High, ties by item, and the others. It reorders
// entries.
func Largest(n int, entries []Entry) (largest, others []Entry) {
	n = min(n, len(entries))
	sortFirst(entries, n, func(a, b Entry) int { return falling(a.High, b.High, a.Item, b.Item) })
	return entries[:n], entries[n:]
}

// KeepLargest is Largest, with the largest in a table.
func KeepLargest(capacity int, entries []Entry) (kept Table, dropped []Entry) {
	largest, dropped := Largest(capacity, entries)
	return FromEntries(capacity, largest), dropped
}

// sortFirst puts the first n entries in their sorted places, and leaves the others in any order.
// It gathers those that beat the nth so far, and sorts whenever it has twice n.
func sortFirst(entries []Entry, n int, order func(a, b Entry) int) {
	if n == 0 {
		return
	}
	gathered := n
	slices.SortFunc(entries[:n], order)
	for i := n; i < len(entries); i++ {
		if order(entries[i], entries[n-1]) >= 0 {
			continue
		}
		entries[gathered], entries[i] = entries[i], entries[gathered]
		if gathered++; gathered == 2*n {
			slices.SortFunc(entries[:gathered], order)
			gathered = n
		}
	}
	slices.SortFunc(entries[:gathered], order)
}

func falling(a, b uint64, itemA, itemB string) int {
	if a != b {
		return cmp.Compare(b, a)
	}
	return strings.Compare(itemA, itemB)
}
