package counters

import (
	"slices"
	"strings"

	"github.com/summaryd/summaryd/summaries/internal/codec"
)

// Append encodes the counters in the order of their items. Each has its item and Low, then whatever
// appendRest adds.
func (t *Table) Append(b []byte, appendRest func([]byte, Counts) []byte) []byte {
	entries := t.Entries()
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Item, b.Item) })
	b = codec.AppendUints(b, len(entries))
	for _, e := range entries {
		b = append(codec.AppendUints(b, len(e.Item)), e.Item...)
		b = appendRest(codec.AppendUints(b, e.Low), e.Counts)
	}
	return b
}

// Read decodes what Append wrote for a sketch of the given total weight. readRest completes an
// entry whose counts all equal its Low. Errors are left in r.
func Read(r *codec.Reader, capacity int, total uint64, readRest func(*Entry)) Table {
	var entries []Entry
	unclaimed := total
	for range r.Len("number of items", capacity) {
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
