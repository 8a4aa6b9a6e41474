package countmin

import (
	"slices"

	"github.com/summaryd/summaryd/summaries/internal/codec"
)

// Append encodes the number of cells above 0, then their values, row by row. A value that follows
// empty cells is preceded by a 0 and how many they are. The bytes do not depend on the storage.
func (g *Grid) Append(b []byte) []byte {
	cells := make([]uint32, 0, g.sparse.used+len(g.narrow)+len(g.wide))
	for cell := range g.nonzero {
		cells = append(cells, cell)
	}
	if !g.dense() {
		slices.Sort(cells)
	}
	b = codec.AppendUints(b, len(cells))
	var next uint32
	for _, cell := range cells {
		if cell > next {
			b = codec.AppendUints(b, 0, uint64(cell-next))
		}
		b = codec.AppendUints(b, g.get(cell))
		next = cell + 1
	}
	return b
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
