// Package workload generates seeded streams of items, for comparing and timing sketches.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
)

// ItemBytes is the length of every item.
const ItemBytes = 12

// Stream returns the next key of an endless stream. Keys count from 0, so a slice indexed by key
// serves as an exact tally. The same arguments always give the same stream. Every constructor needs
// keys to be from 1 to 2^32, and an exponent to be finite and not negative.
type Stream func() int

// Uniform draws every key equally often.
func Uniform(seed uint64, keys int) Stream {
	random := newRandom(seed)
	return func() int { return random.IntN(keys) }
}

// Zipf draws key k in proportion to 1 / (k+1)^exponent.
func Zipf(seed uint64, keys int, exponent float64) Stream {
	random, z := newRandom(seed), newZipf(keys, exponent)
	return func() int { return z.rank(random) - 1 }
}

// Drifting is Zipf with new leaders after every period draws. The old ones fall into the tail.
func Drifting(seed uint64, keys int, exponent float64, period int) Stream {
	// Turning by the golden ratio keeps each set of leaders far from all the earlier ones.
	turn := max(1, int(0.381966*float64(keys)))
	zipf, drawn, shift := Zipf(seed, keys, exponent), 0, 0
	return func() int {
		if drawn == period {
			drawn, shift = 0, (shift+turn)%keys
		}
		drawn++
		return (zipf() + shift) % keys
	}
}

// Items returns the next n items. They lie end to end in one buffer, as those of a batch would.
func (s Stream) Items(n int) []string {
	buffer := make([]byte, 0, n*ItemBytes)
	for range n {
		buffer = AppendItem(buffer, s())
	}
	text := string(buffer)
	items := make([]string, n)
	for i := range items {
		items[i] = text[i*ItemBytes : (i+1)*ItemBytes]
	}
	return items
}

// Item returns a key's item, such as "key-9e3779b1". Different keys have different items.
func Item(key int) string {
	return string(AppendItem(make([]byte, 0, ItemBytes), key))
}

// AppendItem appends Item(key) to b.
func AppendItem(b []byte, key int) []byte {
	// Scrambled, so that a sketch gains nothing by breaking ties in alphabetical order.
	var scrambled [4]byte
	binary.BigEndian.PutUint32(scrambled[:], uint32(key+1)*0x9e3779b1)
	return hex.AppendEncode(append(b, "key-"...), scrambled[:])
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }
