// Package distinct counts the different items of a stream in at most 16 KiB.
//
// Up to 2,048 different items it keeps their 64-bit hashes, and the count is exact unless two
// collide. Beyond that it is HyperLogLog (Flajolet, Fusy, Gandouet and Meunier) with 2^14 registers,
// whose standard error is 0.81%.
//
// A sketch depends only on which items it has seen and on the number of rows. Order, merges and
// reads leave no trace in its bytes or its estimate.
package distinct

import (
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"
)

const (
	registerCount = 1 << 14
	// maxHashes take as much room as the registers.
	maxHashes = registerCount / 8
	maxRows   = math.MaxInt64
)

var errFull = errors.New("the number of rows would reach the limit of 2^63; start a new summary")

// Sketch counts different items. The zero value is an empty sketch. Only Add and UnmarshalBinary
// change it; the other methods may be called concurrently.
type Sketch struct {
	rows uint64
	// hashes is sorted. It stands in for the library's sparse form, which changes when it is read
	// and whose bytes depend on its history.
	hashes []uint64
	// registers is nil until the hashes outgrow their room, and is always in the dense form.
	registers *hyperloglog.Sketch
}

// Add takes one row. An error changes nothing.
func (s *Sketch) Add(item string) error {
	if s.rows == maxRows {
		return errFull
	}
	s.rows++
	s.insert(xxh3.HashString(item))
	return nil
}

func (s *Sketch) insert(hash uint64) {
	if s.registers != nil {
		s.registers.InsertHash(hash)
		return
	}
	switch place, known := slices.BinarySearch(s.hashes, hash); {
	case known:
	case len(s.hashes) < maxHashes:
		s.makeRoom()
		s.hashes = slices.Insert(s.hashes, place, hash)
	default:
		s.useRegisters()
		s.registers.InsertHash(hash)
	}
}

// makeRoom grows the hashes itself, because append would overshoot maxHashes.
func (s *Sketch) makeRoom() {
	if n := len(s.hashes); n == cap(s.hashes) {
		s.hashes = append(make([]uint64, 0, min(max(2*n, 2), maxHashes)), s.hashes...)
	}
}

func (s *Sketch) useRegisters() {
	s.registers = hyperloglog.NewNoSparse()
	for _, hash := range s.hashes {
		s.registers.InsertHash(hash)
	}
	s.hashes = nil
}

// Merge returns the sketch that the rows of all inputs would have given. It changes none.
func Merge(inputs ...*Sketch) (*Sketch, error) {
	merged := new(Sketch)
	for _, input := range inputs {
		if err := merged.absorb(input); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (s *Sketch) absorb(other *Sketch) error {
	if other.rows > maxRows-s.rows {
		return errFull
	}
	s.rows += other.rows
	for _, hash := range other.hashes {
		s.insert(hash)
	}
	if other.registers == nil {
		return nil
	}
	if s.registers == nil {
		s.useRegisters()
	}
	return s.registers.Merge(other.registers)
}

// Estimate returns the number of different items. It is never more than Count.
func (s *Sketch) Estimate() uint64 {
	if s.registers == nil {
		return uint64(len(s.hashes))
	}
	return min(max(s.registers.Estimate(), maxHashes+1), s.rows)
}

// Count returns the number of rows.
func (s *Sketch) Count() uint64 { return s.rows }

// MemoryBytes returns the memory that the sketch holds.
func (s *Sketch) MemoryBytes() int {
	bytes := int(unsafe.Sizeof(*s)) + 8*cap(s.hashes)
	if s.registers != nil {
		bytes += int(unsafe.Sizeof(*s.registers)) + registerCount
	}
	return bytes
}

// Clone returns an independent copy.
func (s *Sketch) Clone() *Sketch {
	clone := &Sketch{rows: s.rows, hashes: slices.Clone(s.hashes)}
	if s.registers != nil {
		clone.registers = s.registers.Clone()
	}
	return clone
}
