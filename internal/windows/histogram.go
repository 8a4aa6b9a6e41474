package windows

import (
	"math"
	"slices"
)

// keyBias is above the size of every bucket's index.
const keyBias = 1 << 20

// Histogram counts values in the buckets of a Prometheus native histogram. Under schema s, bucket i
// holds the sizes over 2^((i-1)/2^s) and up to 2^(i/2^s).
type Histogram struct {
	// Keys rise, and Counts has the weight of each.
	Keys   []Key
	Counts []float64
	Sum    float64
}

// Key names a bucket. Keys sort as their values do: 0 holds only zero, and -k is the mirror image of k.
type Key int32

// KeyOf returns the bucket of a value.
func KeyOf(value float64, schema int32) Key {
	if value == 0 {
		return 0
	}
	key := Key(math.Ceil(math.Ldexp(math.Log2(math.Abs(value)), int(schema)))) + keyBias
	if value < 0 {
		return -key
	}
	return key
}

// Index returns Prometheus's number for the bucket of a key that is not 0.
func (k Key) Index() int32 { return int32(max(k, -k) - keyBias) }

// Append adds weight to a bucket that is not below the last.
func (h *Histogram) Append(key Key, weight float64) {
	if last := len(h.Keys) - 1; last >= 0 && h.Keys[last] == key {
		h.Counts[last] += weight
		return
	}
	h.Keys = append(h.Keys, key)
	h.Counts = append(h.Counts, weight)
}

// Add adds the values of another histogram.
func (h *Histogram) Add(other *Histogram) {
	h.Sum += other.Sum
	if len(h.Keys) == 0 {
		h.Keys, h.Counts = slices.Clone(other.Keys), slices.Clone(other.Counts)
		return
	}
	ours := len(h.Keys) - 1
	size := len(h.Keys) + h.lacking(other.Keys)
	h.Keys = slices.Grow(h.Keys, size-len(h.Keys))[:size]
	h.Counts = slices.Grow(h.Counts, size-len(h.Counts))[:size]
	// From the top down, so that no bucket is overwritten before it has moved.
	for to, theirs := size-1, len(other.Keys)-1; theirs >= 0; to-- {
		key, count := other.Keys[theirs], other.Counts[theirs]
		switch {
		case ours < 0 || h.Keys[ours] < key:
			theirs--
		case h.Keys[ours] == key:
			count += h.Counts[ours]
			ours--
			theirs--
		default:
			key, count = h.Keys[ours], h.Counts[ours]
			ours--
		}
		h.Keys[to], h.Counts[to] = key, count
	}
}

// lacking counts those of some rising keys that the histogram does not have.
func (h *Histogram) lacking(keys []Key) (count int) {
	i := 0
	for _, key := range keys {
		for i < len(h.Keys) && h.Keys[i] < key {
			i++
		}
		if i == len(h.Keys) || h.Keys[i] != key {
			count++
		}
	}
	return count
}

// MemoryBytes returns about the memory that the histogram holds.
func (h *Histogram) MemoryBytes() int { return 64 + 4*cap(h.Keys) + 8*cap(h.Counts) }
