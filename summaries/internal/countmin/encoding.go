package countmin

import (
	"encoding/binary"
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
		return g.sparse.append(b)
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

func (s *sparseCells) append(b []byte) []byte {
	// Each is a key and then its place in the table, so that plain numbers are sorted.
	order := make([]uint64, 0, s.used)
	for at, c := range s.table {
		if c.key != 0 {
			order = append(order, uint64(c.key)<<32|uint64(at))
		}
	}
	slices.Sort(order)
	b = codec.AppendUints(b, len(order))
	var previous uint32
	for _, entry := range order {
		c := &s.table[uint32(entry)]
		b, previous = appendCell(b, c.key-previous-1, c.value()), c.key
	}
	return b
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
