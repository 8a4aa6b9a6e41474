package blocks

import (
	"cmp"
	"encoding/binary"

	"github.com/summaryd/summaryd/service/internal/model"
)

// A block is a sequence of series. Each is the length and bytes of its labels, the length of its records,
// and those. A record is its bucket and its stamp, each less that of the record before in the series; its
// page; its weight; and the length and bytes of its data. All numbers are varints.

// key orders records.
type key struct {
	model.CellKey
	// page is 0 for a cell's sketch. For some values of an exact cell it is 1 more than those before them.
	page uint64
}

func (k key) compare(other key) int {
	return cmp.Or(k.Compare(other.CellKey), cmp.Compare(k.page, other.page))
}

// record is a cell, or a page of its values in 8 bytes each, little endian.
type record struct {
	key
	stamp, weight uint64
	data          []byte
}

// builder encodes the records of one block.
type builder struct {
	block
	data []byte
	// series has the records so far of the label set of last.
	series []byte
	last   record
}

func (b *builder) size() int { return len(b.data) + len(b.series) }

func (b *builder) add(r record) {
	if b.size() == 0 {
		b.block = block{first: r.key}
	}
	if r.Labels != b.last.Labels {
		b.endSeries()
	}
	b.series = binary.AppendVarint(b.series, r.Bucket-b.last.Bucket)
	b.series = binary.AppendVarint(b.series, int64(r.stamp-b.last.stamp))
	b.series = binary.AppendUvarint(b.series, r.page)
	b.series = binary.AppendUvarint(b.series, r.weight)
	b.series = append(binary.AppendUvarint(b.series, uint64(len(r.data))), r.data...)
	b.last = record{key: r.key, stamp: r.stamp}
	b.span = b.span.Union(model.BucketSpan(r.Bucket))
	b.stamp = max(b.stamp, r.stamp)
}

func (b *builder) endSeries() {
	if len(b.series) > 0 {
		b.data = append(binary.AppendUvarint(b.data, uint64(len(b.last.Labels))), b.last.Labels...)
		b.data = append(binary.AppendUvarint(b.data, uint64(len(b.series))), b.series...)
	}
	b.series, b.last = b.series[:0], record{}
}

// parser reads the records of one block. It holds none of its bytes, which may be dropped between calls.
type parser struct {
	// at is the next byte, and seriesEnd the first after the series that it is in.
	at, seriesEnd int
	malformed     bool
}

func (p *parser) uvarint(data []byte) uint64 {
	number, length := binary.Uvarint(data[p.at:])
	if length <= 0 {
		p.malformed = true
		return 0
	}
	p.at += length
	return number
}

func (p *parser) varint(data []byte) int64 {
	zigzag := p.uvarint(data)
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (p *parser) bytes(data []byte) []byte {
	length := p.uvarint(data)
	if length > uint64(len(data)-p.at) {
		p.malformed = true
		return nil
	}
	p.at += int(length)
	return data[p.at-int(length) : p.at : p.at]
}

// series starts the next series, and returns its labels.
func (p *parser) series(data []byte) []byte {
	labels := p.bytes(data)
	records := p.bytes(data)
	p.seriesEnd = p.at
	p.at -= len(records)
	return labels
}

// record turns r, the record before in the series, into the next.
func (p *parser) record(data []byte, r *record) {
	data = data[:p.seriesEnd]
	r.Bucket += p.varint(data)
	r.stamp += uint64(p.varint(data))
	r.page = p.uvarint(data)
	r.weight = p.uvarint(data)
	r.data = p.bytes(data)
}
