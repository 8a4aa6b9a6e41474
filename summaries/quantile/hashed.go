package quantile

import (
	"cmp"
	"slices"
)

// hashed holds bins with double hashing, so its size follows their number and not the distance between
// them. A slot of weight 0 is free. The order of the slots depends on history.
type hashed struct {
	slots []bin // none, or a power of two, at most three quarters used
	used  int
}

// add takes a weight above 0.
func (t *hashed) add(key int32, weight uint64) {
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
func (t *hashed) find(key int32) *bin {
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

// full reports whether one more bin would make it grow.
func (t *hashed) full() bool { return 4*(t.used+1) > 3*len(t.slots) }

// reserve makes room for n bins in all.
func (t *hashed) reserve(n int) {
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

// appendSorted appends the bins in use, by rising key.
func (t *hashed) appendSorted(bins []bin) []bin {
	start := len(bins)
	for _, b := range t.slots {
		if b.weight > 0 {
			bins = append(bins, b)
		}
	}
	slices.SortFunc(bins[start:], func(a, b bin) int { return cmp.Compare(a.key, b.key) })
	return bins
}
