package model

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// Digest returns a hash of the batch's first rows, whichever way they were encoded. It is 0 only if
// that is no rows.
func (b *Batch) Digest(rows int) uint64 {
	if rows = min(rows, b.Rows); rows == 0 {
		return 0
	}
	d := digester{sum: uint64(rows)}
	for _, value := range b.values[:min(rows, len(b.values))] {
		d.add(math.Float64bits(value))
	}
	for _, weight := range b.weights[:min(rows, len(b.weights))] {
		d.add(weight)
	}
	for _, column := range [...][]int64{b.times, b.bins} {
		for _, number := range column[:min(rows, len(column))] {
			d.add(uint64(number))
		}
	}
	d.addTexts(&b.items, rows)
	for i := range b.labels {
		d.addTexts(&b.labels[i], rows)
	}
	d.flush()
	return max(d.sum, 1)
}

// digester hashes numbers a block at a time.
type digester struct {
	sum   uint64
	block [240]byte
	used  int
}

func (d *digester) add(number uint64) {
	if d.used == len(d.block) {
		d.flush()
	}
	binary.LittleEndian.PutUint64(d.block[d.used:], number)
	d.used += 8
}

func (d *digester) addTexts(column *texts, rows int) {
	for row := range min(rows, column.len()) {
		d.add(xxh3.HashString(column.at(row)))
	}
}

func (d *digester) flush() {
	d.sum = xxh3.HashSeed(d.block[:d.used], d.sum)
	d.used = 0
}
