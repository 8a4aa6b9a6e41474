// Package countmin is the grid of a Count-Min sketch with conservative update, addressed by hash.
package countmin

import (
	"math"
	"slices"
	"unsafe"

	"github.com/summaryd/summaryd/summaries/internal/number"
)

const (
	// MaxCells bounds width times depth: 32 MiB, or twice that with 64-bit cells.
	MaxCells = 1 << 23
	// MaxDepth bounds the number of rows.
	MaxDepth = 16
)

// Grid is depth rows of width cells. Cells only rise. They are stored in one of three ways, which
// give the same answers: sparse while few are set, then narrow, then wide once one needs 64 bits.
type Grid struct {
	narrow []uint32
	wide   []uint64
	sparse sparseCells
	shape
}

type shape struct{ width, depth uint32 }

// next returns a hash's cell in a row, and the hash to use for the row after. Each row multiplies by
// another power of an odd constant, so two items that meet in one row seldom meet in the next.
// Stored sketches depend on this: it can never change.
func (s shape) next(hash uint64, row uint32) (cell uint32, rehash uint64) {
	hash *= 0xd1342543de82ef95
	return row*s.width + uint32(hash>>32*uint64(s.width)>>32), hash
}

func (s shape) cells() int { return int(s.width * s.depth) }

// New returns a grid of zeros. It allocates nothing.
func New(width, depth int) Grid {
	return Grid{shape: shape{uint32(width), uint32(depth)}}
}

// Empty reports whether every cell is 0.
func (g *Grid) Empty() bool { return !g.dense() && g.sparse.used == 0 }

// Estimate returns the least of the hash's cells.
func (g *Grid) Estimate(hash uint64) uint64 {
	switch {
	case g.narrow != nil:
		return uint64(least(g.narrow, g.shape, hash))
	case g.wide != nil:
		return least(g.wide, g.shape, hash)
	default:
		_, estimate := g.leastCell(hash)
		return estimate
	}
}

// Add raises the hash's estimate by a weight above 0, lifting no cell further than it must, and
// returns it.
func (g *Grid) Add(hash, weight uint64) uint64 {
	// Each case is a short cut for the last three lines. The default depths are written out.
	switch cells := g.narrow; {
	case cells != nil && g.depth == 3:
		a, rehash := g.next(hash, 0)
		b, rehash := g.next(rehash, 1)
		c, _ := g.next(rehash, 2)
		if estimate := uint64(min(cells[a], cells[b], cells[c])) + weight; estimate <= math.MaxUint32 {
			value := uint32(estimate)
			cells[a], cells[b], cells[c] = max(cells[a], value), max(cells[b], value), max(cells[c], value)
			return estimate
		}
	case cells != nil && g.depth == 5:
		a, rehash := g.next(hash, 0)
		b, rehash := g.next(rehash, 1)
		c, rehash := g.next(rehash, 2)
		d, rehash := g.next(rehash, 3)
		e, _ := g.next(rehash, 4)
		if estimate := uint64(min(cells[a], cells[b], cells[c], cells[d], cells[e])) + weight; estimate <= math.MaxUint32 {
			value := uint32(estimate)
			cells[a], cells[b], cells[c] = max(cells[a], value), max(cells[b], value), max(cells[c], value)
			cells[d], cells[e] = max(cells[d], value), max(cells[e], value)
			return estimate
		}
	case cells != nil:
		if estimate := uint64(least(cells, g.shape, hash)) + weight; estimate <= math.MaxUint32 {
			raise(cells, g.shape, hash, uint32(estimate))
			return estimate
		}
	case g.wide == nil:
		return g.addSparse(hash, weight)
	}
	estimate := g.Estimate(hash) + weight
	g.Raise(hash, estimate)
	return estimate
}

// Raise lifts those of the hash's cells that are below value up to it.
func (g *Grid) Raise(hash, value uint64) {
	switch {
	case g.narrow != nil && value <= math.MaxUint32:
		raise(g.narrow, g.shape, hash, uint32(value))
	case g.wide != nil:
		raise(g.wide, g.shape, hash, value)
	default:
		var cell uint32
		for row := range g.depth {
			if cell, hash = g.next(hash, row); g.get(cell) < value {
				g.set(cell, value)
			}
		}
	}
}

func least[T uint32 | uint64](cells []T, s shape, hash uint64) T {
	var cell uint32
	estimate := ^T(0)
	for row := range s.depth {
		cell, hash = s.next(hash, row)
		estimate = min(estimate, cells[cell])
	}
	return estimate
}

func raise[T uint32 | uint64](cells []T, s shape, hash uint64, value T) {
	var cell uint32
	for row := range s.depth {
		cell, hash = s.next(hash, row)
		cells[cell] = max(cells[cell], value)
	}
}

// leastCell returns the cell that gives the hash its estimate, and that estimate.
func (g *Grid) leastCell(hash uint64) (at uint32, estimate uint64) {
	var cell uint32
	estimate = math.MaxUint64
	for row := uint32(0); row < g.depth && estimate > 0; row++ {
		cell, hash = g.next(hash, row)
		if value := g.get(cell); value < estimate {
			at, estimate = cell, value
		}
	}
	return at, estimate
}

// AddGrid adds the cells of a grid of the same shape.
func (g *Grid) AddGrid(other *Grid) {
	// The cells of a sparse grid arrive in hash order. Without room for all, they would crowd one
	// end of the table.
	if n := g.sparse.used + other.stored(); !g.dense() && n > g.sparse.room() {
		g.reserve(n)
	}
	if g.narrow != nil && other.narrow != nil && number.AddNarrow(g.narrow, other.narrow) {
		return
	}
	for cell, value := range other.nonzero {
		g.set(cell, g.get(cell)+value)
	}
}

// Ceiling returns the smallest of the rows' maxima. No estimate is greater.
func (g *Grid) Ceiling() uint64 {
	var maxima [MaxDepth]uint64
	if g.narrow != nil {
		for row := range g.depth {
			maxima[row] = uint64(slices.Max(g.narrow[row*g.width:][:g.width]))
		}
	} else {
		for cell, value := range g.nonzero {
			row := cell / g.width
			maxima[row] = max(maxima[row], value)
		}
	}
	return slices.Min(maxima[:g.depth])
}

// Reset sets every cell to 0. It keeps room for about as many as were set.
func (g *Grid) Reset() {
	switch {
	case g.dense():
		*g = Grid{sparse: newSparseCells(g.cells() / denseShare), shape: g.shape}
	case g.sparse.used < g.sparse.room()/growth:
		*g = Grid{shape: g.shape}
	default:
		clear(g.sparse.table)
		g.sparse.used = 0
	}
}

// Clone returns a grid that shares nothing with g.
func (g *Grid) Clone() Grid {
	sparse := sparseCells{slices.Clone(g.sparse.table), g.sparse.used}
	return Grid{slices.Clone(g.narrow), slices.Clone(g.wide), sparse, g.shape}
}

// HeapBytes returns the memory that the grid points to.
func (g *Grid) HeapBytes() int {
	return 4*len(g.narrow) + 8*len(g.wide) + len(g.sparse.table)*int(unsafe.Sizeof(sparseCell{}))
}
