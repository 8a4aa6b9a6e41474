package model

// Size is how much a summary, or a part of one, holds.
type Size struct {
	Cells  int
	Weight uint64
	// Bytes is in memory, and DiskBytes in blocks.
	Bytes, DiskBytes int
}

// Plus returns the sum of two sizes. The weight stops at the largest uint64.
func (s Size) Plus(other Size) Size {
	return Size{s.Cells + other.Cells, saturatingAdd(s.Weight, other.Weight), s.Bytes + other.Bytes, s.DiskBytes + other.DiskBytes}
}

// Minus returns a size without a part of it.
func (s Size) Minus(part Size) Size {
	return Size{s.Cells - part.Cells, s.Weight - part.Weight, s.Bytes - part.Bytes, s.DiskBytes - part.DiskBytes}
}

// count returns what some cells of a level add to their origin's size. Every row is in the coarsest, so only that weighs.
func (l Levels) count(level int, size Size) Size {
	if level != l.Top() {
		size.Weight = 0
	}
	return size
}
