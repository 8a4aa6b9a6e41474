package input

import (
	"cmp"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Batch is the rows of one block of a file. It may have none.
type Batch struct {
	Rows    int
	Skipped Skipped
	// End is the place in the file after the batch.
	End Mark

	wire []byte
	// jumps lists the rows that are not on the line after the row before.
	jumps []rowLine
}

type rowLine struct{ row, line int }

// Message returns the batch for sending. Its columns are already encoded, so its getters see none.
func (b *Batch) Message() *summaryv1.Batch {
	message := new(summaryv1.Batch)
	message.ProtoReflect().SetUnknown(b.wire)
	return message
}

// Line returns the line on which a row starts. Rows count from 0, and the batch must have one.
func (b *Batch) Line(row int) int {
	at, found := slices.BinarySearchFunc(b.jumps, row, func(jump rowLine, row int) int { return cmp.Compare(jump.row, row) })
	if !found {
		at--
	}
	return b.jumps[at].line + row - b.jumps[at].row
}

func (b *Batch) addRow(line int) {
	if n := len(b.jumps); n == 0 || b.jumps[n-1].line-b.jumps[n-1].row != line-b.Rows {
		b.jumps = append(b.jumps, rowLine{b.Rows, line})
	}
	b.Rows++
}

// Skipped counts the rows that were left out.
type Skipped struct {
	MissingNumber, EmptyItem, Bad uint64
	// FirstBad says what was wrong with the first bad row.
	FirstBad error
}

// Add counts the rows of other, which come later.
func (s *Skipped) Add(other Skipped) {
	s.MissingNumber += other.MissingNumber
	s.EmptyItem += other.EmptyItem
	s.Bad += other.Bad
	s.FirstBad = cmp.Or(s.FirstBad, other.FirstBad)
}

// RowError is a bad row, which Options.SkipBad would skip. It names the file, the line and the cause.
type RowError struct{ error }
