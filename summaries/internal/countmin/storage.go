package countmin

import "math"

const (
	// firstItems is how many items the first sparse table has cells for.
	firstItems = 3
	// A sparse cell takes 16 bytes, spare room included, to a narrow cell's 4. With an eighth of the
	// cells set the saving is down to half, and no longer worth the slower access.
	denseShare = 8
	// Each growth moves every cell, so they are made few.
	growth = 4
)

func (g *Grid) dense() bool { return g.narrow != nil || g.wide != nil }

// stored returns how many cells have storage, which is at least how many are above 0.
func (g *Grid) stored() int { return g.sparse.used + len(g.narrow) + len(g.wide) }

func (g *Grid) get(cell uint32) uint64 {
	switch {
	case g.narrow != nil:
		return uint64(g.narrow[cell])
	case g.wide != nil:
		return g.wide[cell]
	default:
		return g.sparse.get(cell)
	}
}

// set stores a value above 0, moving to roomier storage if it must.
func (g *Grid) set(cell uint32, value uint64) {
	switch {
	case g.narrow != nil && value <= math.MaxUint32:
		g.narrow[cell] = uint32(value)
	case g.wide != nil:
		g.wide[cell] = value
	case g.narrow != nil:
		g.moveTo(Grid{wide: make([]uint64, g.cells())})
		g.wide[cell] = value
	default:
		if c := g.sparse.claim(cell); c != nil {
			c.setValue(value)
			return
		}
		g.grow()
		g.set(cell, value)
	}
}

// grow makes room in a sparse grid. It stops at the largest sparse size before it goes dense.
func (g *Grid) grow() {
	n := max(growth*g.sparse.used, firstItems*int(g.depth))
	if largest := g.cells() / denseShare; g.sparse.room() < largest {
		n = min(n, largest)
	}
	g.reserve(n)
}

// reserve gives a sparse grid room for n cells above 0.
func (g *Grid) reserve(n int) {
	if n > g.cells()/denseShare {
		g.moveTo(Grid{narrow: make([]uint32, g.cells())})
	} else {
		g.moveTo(Grid{sparse: newSparseCells(n)})
	}
}

func (g *Grid) moveTo(storage Grid) {
	storage.shape = g.shape
	for cell, value := range g.nonzero {
		storage.set(cell, value)
	}
	*g = storage
}

// nonzero yields the cells above 0: in order if the grid is dense, else in none.
func (g *Grid) nonzero(yield func(cell uint32, value uint64) bool) {
	for _, c := range g.sparse.table {
		if c.value() != 0 && !yield(c.key-1, c.value()) {
			return
		}
	}
	for cell, value := range g.narrow {
		if value != 0 && !yield(uint32(cell), uint64(value)) {
			return
		}
	}
	for cell, value := range g.wide {
		if value != 0 && !yield(uint32(cell), value) {
			return
		}
	}
}

// addSparse is Add for a sparse grid, with one search a row.
func (g *Grid) addSparse(hash, weight uint64) uint64 {
	var found [MaxDepth]*sparseCell
	var cell uint32
	estimate, rehash := uint64(math.MaxUint64), hash
	for row := range g.depth {
		cell, rehash = g.next(rehash, row)
		if found[row] = g.sparse.claim(cell); found[row] == nil {
			g.grow()
			return g.Add(hash, weight)
		}
		estimate = min(estimate, found[row].value())
	}
	estimate += weight
	for _, c := range found[:g.depth] {
		c.setValue(max(c.value(), estimate))
	}
	return estimate
}

// sparseCells is a hash table with linear probing, at most three quarters full.
type sparseCells struct {
	table []sparseCell
	used  int
}

// sparseCell splits its value so as to take 12 bytes, not 16.
type sparseCell struct {
	key          uint32 // the cell + 1, or 0 where empty
	lower, upper uint32
}

func (c *sparseCell) value() uint64 { return uint64(c.upper)<<32 | uint64(c.lower) }

func (c *sparseCell) setValue(value uint64) { c.lower, c.upper = uint32(value), uint32(value>>32) }

func newSparseCells(n int) sparseCells {
	return sparseCells{table: make([]sparseCell, (4*n+2)/3)}
}

func (s *sparseCells) get(cell uint32) uint64 {
	if s.used == 0 {
		return 0
	}
	return s.find(cell).value()
}

// room returns how many cells the table may hold.
func (s *sparseCells) room() int { return 3 * len(s.table) / 4 }

// claim returns the cell's entry, or nil if it has none and there is no room. The caller must give
// a new entry a value above 0, or move the grid.
func (s *sparseCells) claim(cell uint32) *sparseCell {
	if len(s.table) == 0 {
		return nil
	}
	c := s.find(cell)
	if c.key == 0 {
		if s.used == s.room() {
			return nil
		}
		s.used++
		c.key = cell + 1
	}
	return c
}

// find returns the cell's entry, or the empty one where it would go.
func (s *sparseCells) find(cell uint32) *sparseCell {
	const goldenRatio = 0x9e3779b9
	size := uint64(len(s.table))
	at := uint64(cell*goldenRatio) * size >> 32
	for s.table[at].key != 0 && s.table[at].key != cell+1 {
		if at++; at == size {
			at = 0
		}
	}
	return &s.table[at]
}

// maxSpreadCells keeps a spread grid within the processor's cache.
const maxSpreadCells = 1 << 16

// Spread returns a grid with the same cells, for many estimates. If that makes them quicker, it is a
// dense copy in scratch, which is empty or has served a grid of this shape.
func (g *Grid) Spread(scratch *Grid) *Grid {
	if g.dense() || g.cells() > maxSpreadCells {
		return g
	}
	if scratch.narrow == nil {
		*scratch = Grid{narrow: make([]uint32, g.cells()), shape: g.shape}
	}
	clear(scratch.narrow)
	for _, c := range g.sparse.table {
		if c.upper > 0 {
			return g
		}
		// A free entry adds 0 to the first cell, which is quicker than telling it apart.
		scratch.narrow[max(c.key, 1)-1] += c.lower
	}
	return scratch
}
