package counters

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestLargestAgreesWithAWholeSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	order := func(a, b Entry) int { return falling(a.High, b.High, a.Item, b.Item) }
	for range 500 {
		entries := make([]Entry, random.IntN(60))
		for i := range entries {
			entries[i] = Entry{Counts: Exactly(random.Uint64N(10)), Item: strconv.Itoa(i)}
		}
		want, n := slices.SortedFunc(slices.Values(entries), order), random.IntN(30)
		largest, others := Largest(n, entries)
		slices.SortFunc(others, order)
		if len(largest) != min(n, len(want)) || !slices.Equal(slices.Concat(largest, others), want) {
			t.Fatalf("the largest %d are %v, leaving %v", n, largest, others)
		}
	}
}

func TestUnionKeepsItemsWithOneHashApart(t *testing.T) {
	var union Union
	for range 3 {
		for key := range uint64(100) {
			union.Add(Entry{Exactly(key), strconv.FormatUint(key, 10), key % 2})
		}
	}
	if len(union.Entries) != 100 {
		t.Fatalf("%d entries, want 100", len(union.Entries))
	}
	for key, e := range union.Entries {
		if e.Item != strconv.Itoa(key) || e.Counts != Exactly(3*uint64(key)) {
			t.Errorf("entry %d is %+v", key, e)
		}
	}
}
