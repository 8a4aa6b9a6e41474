package model

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// digestBlock is how many bytes are hashed at a time. Stored digests depend on it.
const digestBlock = 240

// Digest returns a hash of the batch's first rows, whichever way they were encoded. It is 0 only if
// that is no rows.
func (b *Batch) Digest(rows int) uint64 {
	if rows = min(rows, b.Rows); rows == 0 {
		return 0
	}
	sum, block := uint64(rows), make([]byte, 0, digestBlock)
	add := func(number uint64) {
		if len(block) == digestBlock {
			sum, block = xxh3.HashSeed(block, sum), block[:0]
		}
		block = binary.LittleEndian.AppendUint64(block, number)
	}
	for _, value := range b.values[:min(rows, len(b.values))] {
		add(math.Float64bits(value))
	}
	for _, weight := range b.weights[:min(rows, len(b.weights))] {
		add(weight)
	}
	for _, column := range [...][]int64{b.times, b.bins} {
		for _, number := range column[:min(rows, len(column))] {
			add(uint64(number))
		}
	}
	for _, column := range append([]texts{b.items}, b.labels...) {
		if column.len() > 0 {
			add(xxh3.HashString(column.encoded(min(rows, column.len()))))
		}
	}
	return max(xxh3.HashSeed(block, sum), 1)
}
