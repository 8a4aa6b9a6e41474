package rows

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// verdict is what a row that is named like totals turns out to be.
type verdict byte

const (
	isData verdict = iota
	isTotals
	// isDataIfNotLast has a plain name, and no sum.
	isDataIfNotLast
	isAmbiguous
	// isFirstRow is that at the top of a table, until the rows below are added up.
	isFirstRow
	// isUnchecked is in a pipe, below the text that was kept.
	isUnchecked
)

var errUncheckedTotals = ambiguity{optionErrorf("the row is named like totals, and a pipe's rows are added up only in its first %d MiB; "+
	"name the file instead, or if the row is data, give {keep-totals}", longestRecording>>20)}

// audit adds up a table's columns, to tell totals from data. It reads the input a second time, and
// only as far as it is asked about, so a table with no such row pays nothing.
type audit struct {
	mutex  sync.Mutex
	layout *layout
	blocks blockReader
	// firstLine is the one below the header, and lastLine that of the last row read.
	firstLine, lastLine int
	spare               []byte

	// now has the sums of the data so far. starts has them where a group of rows may have begun.
	now       sums
	starts    []sums
	verdicts  map[int]verdict
	hadTotals bool
}

func newAudit(r *Reader, again Source) *audit {
	a := &audit{layout: r.layout, firstLine: r.blocks.pending.line, verdicts: map[int]verdict{}}
	a.blocks = blockReader{source: again, syntax: r.blocks.syntax, size: blockSize, pending: block{line: 1}}
	a.now = newSums(r.layout.most)
	a.startGroup()
	return a
}

// verdict judges the row at a line, which has been read. It may be called by several goroutines.
func (a *audit) verdict(line int, fields [][]byte) verdict {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for a.lastLine < line {
		if a.readBlock() == nil {
			continue
		}
		if a.layout.totalsName(fields) == partialName && !a.hadTotals {
			return isData
		}
		return isUnchecked
	}
	if a.verdicts[line] == isFirstRow {
		a.verdicts[line] = a.judgeFirstRow(fields)
	}
	return a.verdicts[line]
}

// readBlock never waits, since the source is a file or what has been read of a pipe.
func (a *audit) readBlock() error {
	if errors.Is(a.blocks.err, errNotRecorded) {
		a.blocks.err = nil
	}
	b, err := a.blocks.next(context.Background(), a.spare)
	if err != nil {
		return err
	}
	a.spare = b.text
	for r, err := range records(a.blocks.syntax, b) {
		a.lastLine = r.line
		if err == nil && r.line >= a.firstLine {
			a.add(r)
		}
	}
	return nil
}

// judgeFirstRow takes a row for data only if the whole table shows that it is not the totals of those below.
func (a *audit) judgeFirstRow(fields [][]byte) verdict {
	var err error
	for err == nil {
		err = a.readBlock()
	}
	first := newSums(a.layout.most)
	fields = fields[:min(len(fields), a.layout.most)]
	first.add(fields)
	if !errors.Is(err, io.EOF) || a.weigh(first, parseAmounts(fields), 0, plainName) != noEvidence {
		return isAmbiguous
	}
	return isDataIfNotLast
}

func (a *audit) add(r *record) {
	fields := r.fields[:min(len(r.fields), a.layout.most)]
	if r.filled() == 0 {
		return
	}
	if a.layout.headerKind(fields) != noHeader {
		a.startGroup()
		return
	}
	if name := a.layout.totalsName(r.fields); name != noTotalsName {
		if v := a.judge(name, fields); v != isData {
			a.verdicts[r.line] = v
		}
		if a.verdicts[r.line] == isTotals {
			return
		}
	}
	a.now.add(fields)
}

func (a *audit) judge(name totalsName, fields [][]byte) verdict {
	amounts := parseAmounts(fields)
	// A short row may have left out the empty fields before its amounts.
	missing := max(0, a.layout.least-len(fields))
	strongest := noEvidence
	for i, start := range slices.Backward(a.starts) {
		strongest = max(strongest, a.weigh(start, amounts, 0, name))
		if missing > 0 {
			strongest = max(strongest, a.weigh(start, amounts, missing, name))
		}
		if strongest == clearEvidence {
			// The groups inside this one are closed.
			a.starts = a.starts[:i+1]
			a.hadTotals = true
			a.startGroup()
			return isTotals
		}
	}
	switch {
	case strongest == weakEvidence:
		return isAmbiguous
	case name == partialName && !a.hadTotals:
		return isData
	case name == plainName && a.now.rows == 0:
		return isFirstRow
	case name == plainName && !a.hadTotals:
		return isDataIfNotLast
	default:
		return isAmbiguous
	}
}

func (a *audit) startGroup() {
	// This bounds the work for each row. The table's own start is always kept.
	const mostSums = 1 << 12
	if len(a.starts) > 2 && len(a.starts)*len(a.now.values) > mostSums {
		a.starts = slices.Delete(a.starts, 1, 2)
	}
	a.starts = append(a.starts, sums{a.now.rows, slices.Clone(a.now.values)})
}

// evidence says how far a row's amounts show that it is totals.
type evidence int

const (
	noEvidence evidence = iota
	// Some amount is a sum, as a rank or a year can be by chance.
	weakEvidence
	clearEvidence
)

// weigh compares each amount with the sum, since a start, of the column that lies so far to its right.
// Zeros are evidence only if the name leaves little doubt, and the row has nothing else.
func (a *audit) weigh(start sums, amounts []claimedSum, shift int, name totalsName) evidence {
	summed, unsummed := 0, 0
	for _, amount := range amounts {
		field := amount.field + shift
		switch isSum := a.now.addsUp(start, field, amount); {
		case !isSum:
			unsummed++
		case amount.isZero():
		case name == sureName || a.layout.countsField(field):
			return clearEvidence
		default:
			summed++
		}
	}
	switch {
	case summed > unsummed, name != partialName && len(amounts) > 0 && unsummed == 0:
		return clearEvidence
	case summed > 0:
		return weakEvidence
	default:
		return noEvidence
	}
}
