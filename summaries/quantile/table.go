package quantile

import (
	"cmp"
	"slices"
)

type bin struct {
	key    int32
	weight uint64
}

// A table holds the bins in use, with double hashing, so its size follows their number and
// not the distance between them. The stores of sketches-go would not do: the dense ones span that
// distance, and all keep weights as floats. A slot of weight 0 is free. The order of the slots
// depends on history, so answers and bytes come from sorted.
type table struct {
	slots []bin // none, or a power of two, at most three quarters used
	used  int
}

// add takes a weight above 0.
func (t *table) add(key int32, weight uint64) {
	if len(t.slots) > 0 {
		if slot := t.find(key); slot.weight > 0 {
			slot.weight += weight
			return
		}
	}
	t.reserve(t.used + 1)
	*t.find(key) = bin{key: key, weight: weight}
	t.used++
}

// find returns the key's slot, or the free one that it would take.
func (t *table) find(key int32) *bin {
	const goldenRatio = 0x9e3779b97f4a7c15
	mask := uint64(len(t.slots)) - 1
	// Values crowd into neighbouring bins, which so share cache lines. A step of 1 would walk
	// through that crowd, so each key has its own. It is odd, and so reaches every slot.
	i, step := uint64(key)&mask, uint64(key)*goldenRatio>>32|1
	for t.slots[i].key != key && t.slots[i].weight > 0 {
		i = (i + step) & mask
	}
	return &t.slots[i]
}

// reserve makes room for n bins in all.
func (t *table) reserve(n int) {
	if 4*n <= 3*len(t.slots) {
		return
	}
	size := 4
	for 4*n > 3*size {
		size *= 2
	}
	old := t.slots
	t.slots = make([]bin, size)
	for _, b := range old {
		if b.weight > 0 {
			*t.find(b.key) = b
		}
	}
}

func (t *table) absorb(other *table) {
	t.reserve(max(t.used, other.used))
	for _, b := range other.slots {
		if b.weight > 0 {
			t.add(b.key, b.weight)
		}
	}
}

// sorted returns a copy of the bins in use, by rising key.
func (t *table) sorted() []bin {
	bins := make([]bin, 0, t.used)
	for _, b := range t.slots {
		if b.weight > 0 {
			bins = append(bins, b)
		}
	}
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.key, b.key) })
	return bins
}

func (t *table) clone() table { return table{slots: slices.Clone(t.slots), used: t.used} }
