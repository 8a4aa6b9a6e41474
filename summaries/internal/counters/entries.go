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
	text := string(t.text)
	entries := make([]Entry, len(t.slots))
	for i, c := range t.slots {
		entries[i] = Entry{c.Counts, text[c.start : c.start+uint32(c.length)], c.Hash}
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
	slices.SortFunc(entries, func(a, b Entry) int { return falling(a.Estimate, b.Estimate, a.Item, b.Item) })
	n = min(max(n, 0), len(entries))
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

// Union sums entries by item. The zero value is empty.
type Union struct {
	Entries []Entry
	places  map[string]int
}

// Add adds the counts of e to those of its item. The sums wrap, so a count may be a negative
// correction to something that is added later.
func (u *Union) Add(e Entry) {
	if place, ok := u.places[e.Item]; ok {
		sum := &u.Entries[place]
		sum.Low += e.Low
		sum.Estimate += e.Estimate
		sum.High += e.High
		return
	}
	if u.places == nil {
		u.places = map[string]int{}
	}
	u.places[e.Item] = len(u.Entries)
	u.Entries = append(u.Entries, e)
}

// KeepLargest returns a table of the entries with the greatest High, ties by item, and the entries
// that found no place. It reorders entries.
func KeepLargest(capacity int, entries []Entry) (kept Table, dropped []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return falling(a.High, b.High, a.Item, b.Item) })
	n := min(capacity, len(entries))
	return FromEntries(capacity, entries[:n]), entries[n:]
}

func falling(a, b uint64, itemA, itemB string) int {
	if a != b {
		return cmp.Compare(b, a)
	}
	return strings.Compare(itemA, itemB)
}
