package countmin

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/summaryd/summaryd/summaries/internal/codec"
)

// Append encodes the number of cells above 0, then their values, row by row. A value that follows
// empty cells is preceded by a 0 and how many they are. The bytes do not depend on the storage.
func (g *Grid) Append(b []byte) []byte {
	switch {
	case g.narrow != nil:
		return appendDense(b, g.narrow)
	case g.wide != nil:
		return appendDense(b, g.wide)
	default:
		return g.sparse.append(b, g.cells())
	}
}

func appendDense[T uint32 | uint64](b []byte, cells []T) []byte {
	n := 0
	for _, value := range cells {
		if value != 0 {
			n++
		}
	}
	b = codec.AppendUints(slices.Grow(b, 2*n), n)
	var gap uint32
	for _, value := range cells {
		if value == 0 {
			gap++
		} else {
			b, gap = appendCell(b, gap, uint64(value)), 0
		}
	}
	return b
}

func (s *sparseCells) append(b []byte, cells int) []byte {
	b = codec.AppendUints(b, s.used)
	var previous uint32
	for _, at := range s.inOrder(cells) {
		c := &s.table[uint32(at)]
		b, previous = appendCell(b, c.key-previous-1, c.value()), c.key
	}
	return b
}

// inOrder returns the places in use by rising key, each in the lower half of a number.
func (s *sparseCells) inOrder(cells int) []uint64 {
	order, n := make([]uint64, s.used+1), 0
	for at, c := range s.table {
		order[n] = uint64(c.key)<<32 | uint64(at)
		n += int(min(c.key, 1))
	}
	order = order[:n]
	words := cells/64 + 1
	if words > 4*n {
		slices.Sort(order)
		return order
	}

	// The keys are close enough for a bitmap, in which the bits before each give its rank.
	type word struct {
		bits   uint64
		before int
	}
	bitmap, sorted := make([]word, words), make([]uint64, n)
	for _, entry := range order {
		bitmap[entry>>32/64].bits |= 1 << (entry >> 32 % 64)
	}
	for i := 1; i < words; i++ {
		bitmap[i].before = bitmap[i-1].before + bits.OnesCount64(bitmap[i-1].bits)
	}
	for _, entry := range order {
		w := bitmap[entry>>32/64]
		sorted[w.before+bits.OnesCount64(w.bits&(1<<(entry>>32%64)-1))] = entry
	}
	return sorted
}

func appendCell(b []byte, gap uint32, value uint64) []byte {
	if gap > 0 {
		b = binary.AppendUvarint(append(b, 0), uint64(gap))
	}
	return binary.AppendUvarint(b, value)
}

// Read decodes what Append wrote for a sketch of the given total weight. Errors are left in r.
func Read(r *codec.Reader, width, depth int, total uint64) Grid {
	g := New(width, depth)
	n := r.Len("number of cells", g.cells())
	g.reserve(n)
	for cell := 0; n > 0; cell, n = cell+1, n-1 {
		value := r.Uint("cell", total)
		if value == 0 {
			gap := int(r.Uint("run of empty cells", uint64(g.cells()-cell-n)))
			if value = r.Uint("cell", total); gap == 0 || value == 0 {
				r.Failf("malformed run of empty cells")
				break
			}
			cell += gap
		}
		g.set(uint32(cell), value)
	}
	return g
}
