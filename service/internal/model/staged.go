package model

import (
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/topn"
)

const (
	// maxStagedBytes bounds the rows that wait in one cell, and so what a read of it has to add first.
	maxStagedBytes = 16 << 10
	// A run of directRows pays for fetching the sketch, and so does not wait.
	directRows = 64
	// maxCopiedBytes is the largest sketch that rows wait for, since a read adds them to a copy.
	maxCopiedBytes = 128 << 10

	// A staged row is the length of its item in two bytes, its weight in eight if the length has this
	// bit, and the item.
	hasWeight  = 1 << 15
	maxRowHead = 10
)

// topSketch is a library's sketch that counts items.
type topSketch[T any] interface {
	librarySketch[T]
	Add(item string, weight uint64) error
	Top(n int) topn.List
	Frequency(item string) topn.Item
	Reset()
}

// staged is the sketch of a top-n cell, and later rows that it has not taken yet. Rows that scatter over
// many cells would each wait for the processor's cache, several times. Here they wait together, in a
// fraction of the memory, and in their order: no answer and no stored byte shows it.
type staged[T any, S topSketch[T]] struct {
	sketch S
	// spares is nil unless the sketch is the kind's empty one. It has others, in which to encode the rows.
	spares      *sync.Pool
	sketchBytes int

	rows   []byte
	weight uint64
}

func emptyStaged[T any, S topSketch[T]](empty S) *staged[T, S] {
	return &staged[T, S]{sketch: empty, spares: &sync.Pool{New: func() any { return S(empty.Clone()) }}}
}

func newStaged[T any, S topSketch[T]](sketch S) *staged[T, S] {
	return &staged[T, S]{sketch: sketch, sketchBytes: sketch.MemoryBytes()}
}

func (s *staged[T, S]) add(rows []row) (err error) {
	if len(rows) < directRows && s.sketchBytes <= maxCopiedBytes {
		for i := range rows {
			s.stage(rows[i].item, rows[i].weight)
		}
		return nil
	}
	s.flush()
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.sketch.Add(rows[i].item, rows[i].weight)
	}
	s.sketchBytes = s.sketch.MemoryBytes()
	return err
}

func (s *staged[T, S]) stage(item string, weight uint64) {
	if size := maxRowHead + len(item); len(s.rows)+size > cap(s.rows) {
		s.makeRoom(size)
	}
	if weight == 1 {
		s.rows = binary.LittleEndian.AppendUint16(s.rows, uint16(len(item)))
	} else {
		s.rows = binary.LittleEndian.AppendUint16(s.rows, uint16(len(item))|hasWeight)
		s.rows = binary.LittleEndian.AppendUint64(s.rows, weight)
	}
	s.rows = append(s.rows, item...)
	s.weight += weight
}

func (s *staged[T, S]) makeRoom(size int) {
	if len(s.rows)+size > maxStagedBytes {
		s.flush()
	}
	if need := len(s.rows) + size; need > cap(s.rows) {
		s.rows = append(make([]byte, 0, min(max(need, 4*cap(s.rows)), maxStagedBytes)), s.rows...)
	}
}

// flush adds the staged rows to a sketch of its own.
func (s *staged[T, S]) flush() {
	if s.spares != nil {
		s.sketch, s.spares = s.sketch.Clone(), nil
	}
	addStaged(s.sketch, s.rows)
	s.rows, s.weight, s.sketchBytes = s.rows[:0], 0, s.sketch.MemoryBytes()
}

func addStaged[T any, S topSketch[T]](sketch S, rows []byte) {
	for len(rows) > 0 {
		length, weight := binary.LittleEndian.Uint16(rows), uint64(1)
		rows = rows[2:]
		if length >= hasWeight {
			length, weight = length-hasWeight, binary.LittleEndian.Uint64(rows)
			rows = rows[8:]
		}
		mustAdd(sketch.Add(stringOf(rows[:length]), weight))
		rows = rows[length:]
	}
}

// whole returns the sketch of all the rows, which is only to be read. It changes nothing.
func (s *staged[T, S]) whole() S {
	if len(s.rows) == 0 {
		return s.sketch
	}
	sketch := S(s.sketch.Clone())
	addStaged(sketch, s.rows)
	return sketch
}

// unstaged returns a copy in which no row waits, or nil if none does here.
func (s *staged[T, S]) unstaged() Sketch {
	if len(s.rows) == 0 {
		return nil
	}
	return newStaged(s.whole())
}

func (s *staged[T, S]) Count() uint64 { return s.sketch.Count() + s.weight }

func (s *staged[T, S]) MemoryBytes() int { return int(unsafe.Sizeof(*s)) + s.sketchBytes + cap(s.rows) }

func (s *staged[T, S]) Clone() *staged[T, S] {
	clone := *s
	clone.rows = slices.Clone(s.rows)
	if s.spares == nil {
		clone.sketch = s.sketch.Clone()
		clone.sketchBytes = clone.sketch.MemoryBytes()
	}
	return &clone
}

func (s *staged[T, S]) AppendBinary(b []byte) ([]byte, error) {
	if s.spares == nil {
		return s.whole().AppendBinary(b)
	}
	// Growing a new sketch would cost more than adding the rows.
	sketch := s.spares.Get().(S)
	defer s.spares.Put(sketch)
	sketch.Reset()
	addStaged(sketch, s.rows)
	return sketch.AppendBinary(b)
}

func (s *staged[T, S]) UnmarshalBinary(data []byte) error {
	sketch := S(new(T))
	if err := sketch.UnmarshalBinary(data); err != nil {
		return err
	}
	*s = *newStaged(sketch)
	return nil
}

// unstaged returns the cell with a sketch that can be merged as it is, so that its memory can be counted.
func (c Cell) unstaged() Cell {
	if s, stages := c.Sketch.(interface{ unstaged() Sketch }); stages {
		if whole := s.unstaged(); whole != nil {
			c.Sketch, c.Shared = whole, false
		}
	}
	return c
}
