package rows

import (
	"cmp"
	"slices"

	"github.com/summaryd/summaryd/internal/wire"
)

// Batch is the rows of one block of a file, or of a part of it. It may have none.
type Batch struct {
	Rows    int
	Skipped Skipped
	Doubts  Doubts
	// End is the place in the file after the batch.
	End Mark
	// Unended is set if the row at End has no line end.
	Unended bool
	// Encoded is nil if there are no rows.
	Encoded wire.Batch

	// A batch of plans that are read Together has no rows of its own, but one of Parts for each plan.
	// Of its Records, SkippedRecords were skipped by one plan at least.
	Parts                   []*Batch
	Records, SkippedRecords uint64

	// jumps lists the rows that are not on the line after the row before.
	jumps []rowLine
}

type rowLine struct{ row, line int }

// Line returns the line on which a row starts. Rows count from 0, and the batch must have one.
func (b *Batch) Line(row int) int {
	at, found := slices.BinarySearchFunc(b.jumps, row, func(jump rowLine, row int) int { return cmp.Compare(jump.row, row) })
	if !found {
		at--
	}
	return b.jumps[at].line + row - b.jumps[at].row
}

// addRows counts rows that are on successive lines.
func (b *Batch) addRows(line, rows int) {
	if n := len(b.jumps); n == 0 || b.jumps[n-1].line-b.jumps[n-1].row != line-b.Rows {
		b.jumps = append(b.jumps, rowLine{b.Rows, line})
	}
	b.Rows += rows
}

// Skipped counts the rows that were left out.
type Skipped struct {
	MissingNumber, EmptyItem, Header, Bad uint64
	Totals                                Finding
	// Filtered counts those that were not asked for.
	Filtered uint64
	// FirstBad says what was wrong with the first bad row.
	FirstBad error
}

// Rows returns how many there are in all, but for the filtered ones.
func (s *Skipped) Rows() uint64 {
	return s.MissingNumber + s.EmptyItem + s.Header + s.Bad + s.Totals.Rows
}

// Add counts the rows of other, which come later.
func (s *Skipped) Add(other Skipped) {
	s.MissingNumber += other.MissingNumber
	s.EmptyItem += other.EmptyItem
	s.Header += other.Header
	s.Totals.add(other.Totals)
	s.Bad += other.Bad
	s.Filtered += other.Filtered
	s.FirstBad = cmp.Or(s.FirstBad, other.FirstBad)
}

// Doubts counts what could be read in two ways, and was counted in the likelier.
type Doubts struct {
	// Totals are named like totals rows, but are no sums, have no empty field and are not last. They count as data.
	Totals Finding
}

// Add counts the doubts of other, which come later.
func (d *Doubts) Add(other Doubts) {
	d.Totals.add(other.Totals)
}

// Finding is a number of rows, and where the first of them is.
type Finding struct {
	Rows uint64
	File string
	Line int
}

func (f *Finding) add(other Finding) {
	if f.Rows == 0 {
		f.File = other.File
		f.Line = other.Line
	}
	f.Rows += other.Rows
}
