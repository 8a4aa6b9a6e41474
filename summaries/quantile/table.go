package quantile

import (
	"math"
	"slices"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

const (
	// minDense is how many bins make a dense window worth its memory.
	minDense = 24
	// reach is how far a window may extend on each side of the middle bin, in keys for each bin in use.
	reach = 4
)

type bin struct {
	key    int32
	weight uint64
}

// A table holds the weights of the bins: those where values crowd in a dense window, and all others
// hashed. So its size follows their number, however far apart they lie. The stores of sketches-go
// would not do: the dense ones span that distance, and all keep weights as floats.
//
// A bin may be in both parts, and weighs their sum. The parts depend on history, so answers and
// bytes come from sorted.
type table struct {
	// dense starts at the key first. What outgrows 32 bits moves to rest.
	dense []uint32
	first int32
	rest  hashed
}

// tableOf returns the table of some sorted bins.
func tableOf(bins []bin) (t table) {
	if len(bins) >= minDense {
		t.first, t.dense = window(bins)
	}
	for _, b := range bins {
		if !t.addDense(b.key, b.weight) {
			t.rest.add(b.key, b.weight)
		}
	}
	return t
}

// window returns an empty one for the bins that lie near the middle one, with a margin for later values.
func window(bins []bin) (first int32, dense []uint32) {
	middle, limit := bins[len(bins)/2].key, int32(reach*len(bins))
	for bins[0].key < middle-limit {
		bins = bins[1:]
	}
	for bins[len(bins)-1].key > middle+limit {
		bins = bins[:len(bins)-1]
	}
	length := bins[len(bins)-1].key - bins[0].key + 1
	margin := length / 8
	return bins[0].key - margin, make([]uint32, length+2*margin)
}

// add takes a weight above 0.
func (t *table) add(key int32, weight uint64) {
	if !t.addDense(key, weight) {
		t.addRest(key, weight)
	}
}

// addDense reports whether the window has the key, and room for its weight.
func (t *table) addDense(key int32, weight uint64) bool {
	i := uint(key - t.first)
	if i >= uint(len(t.dense)) || weight > uint64(math.MaxUint32-t.dense[i]) {
		return false
	}
	t.dense[i] += uint32(weight)
	return true
}

// addRest chooses the window anew once enough bins have missed it to pay for that.
func (t *table) addRest(key int32, weight uint64) {
	if i := uint(key - t.first); i < uint(len(t.dense)) {
		weight += uint64(t.dense[i])
		t.dense[i] = 0
	}
	t.rest.add(key, weight)
	if t.rest.full() && t.rest.used >= max(minDense, len(t.dense)/16) {
		room := binRoom.Get().(*[usualBins]bin)
		defer binRoom.Put(room)
		*t = tableOf(t.appendSorted(room[:0]))
		t.rest.reserve(2 * t.rest.used)
	}
}

func (t *table) absorb(other *table) {
	t.cover(other)
	if !t.addWindow(other) {
		for i, weight := range other.dense {
			if weight > 0 {
				t.add(other.first+int32(i), uint64(weight))
			}
		}
	}
	for _, b := range other.rest.slots {
		if b.weight > 0 {
			t.add(b.key, b.weight)
		}
	}
}

// addWindow reports whether the window has all keys of another's, and room for their weights.
func (t *table) addWindow(other *table) bool {
	at := int(other.first) - int(t.first)
	return at >= 0 && at+len(other.dense) <= len(t.dense) && number.AddNarrow(t.dense[at:], other.dense)
}

// cover widens the window to take in another's, unless there is a gap between them.
func (t *table) cover(other *table) {
	if len(t.dense) == 0 {
		t.first = other.first
	}
	first := min(t.first, other.first)
	length := int(max(t.first+int32(len(t.dense)), other.first+int32(len(other.dense))) - first)
	if length == len(t.dense) || length > len(t.dense)+len(other.dense) {
		return
	}
	dense := make([]uint32, length)
	copy(dense[t.first-first:], t.dense)
	t.first, t.dense = first, dense
}

// sorted returns a copy of the bins in use, by rising key.
func (t *table) sorted() []bin { return t.appendSorted(make([]bin, 0, len(t.dense)+t.rest.used)) }

func (t *table) appendSorted(bins []bin) []bin {
	rest := t.rest.appendSorted(make([]bin, 0, minDense))
	for i, weight := range t.dense {
		if weight == 0 {
			continue
		}
		next := bin{t.first + int32(i), uint64(weight)}
		for ; len(rest) > 0 && rest[0].key <= next.key; rest = rest[1:] {
			if rest[0].key == next.key {
				next.weight += rest[0].weight
			} else {
				bins = append(bins, rest[0])
			}
		}
		bins = append(bins, next)
	}
	return append(bins, rest...)
}

// cloneCovering returns a copy whose window covers another's too, so that absorbing that one allocates nothing more.
func (t *table) cloneCovering(other *table) table {
	clone := table{t.dense, t.first, hashed{slices.Clone(t.rest.slots), t.rest.used}}
	clone.cover(other)
	if len(clone.dense) == len(t.dense) {
		clone.dense = slices.Clone(t.dense)
	}
	return clone
}

func (t *table) heapBytes() int { return 4*len(t.dense) + len(t.rest.slots)*int(unsafe.Sizeof(bin{})) }
