package outlier

// Cell is some rows of a series that lie in [At, At+1).
type Cell struct {
	At int64
	// Rows counts them all, and Values those that have a value.
	Rows, Values uint64
	// Sum is the sum of the values. It must be finite.
	Sum float64
}

// CellWidth returns the widest cell of which all the lengths are multiples.
func CellWidth(lengths ...int64) (width int64) {
	for _, length := range lengths {
		for length != 0 {
			width, length = length, width%length
		}
	}
	return width
}
