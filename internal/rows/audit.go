package rows

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"unicode"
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

// sums has two for each field: as read with a decimal point, and with a comma.
type sums struct {
	rows   int
	values []float64
}

var bothMarks = [...]Decimal{DecimalPoint, DecimalComma}

func newAudit(r *Reader, again Source) *audit {
	a := &audit{layout: r.layout, firstLine: r.blocks.pending.line, verdicts: map[int]verdict{}}
	a.blocks = blockReader{source: again, syntax: r.blocks.syntax, size: blockSize, pending: block{line: 1}}
	a.now.values = make([]float64, len(bothMarks)*r.layout.most)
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
	first := sums{values: make([]float64, len(a.now.values))}
	first.add(fields[:min(len(fields), a.layout.most)])
	if !errors.Is(err, io.EOF) || a.addsUp(first, parseAmounts(fields, a.layout.most), 0, plainName) {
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

func (s *sums) add(fields [][]byte) {
	s.rows++
	for i, field := range fields {
		for mark, decimal := range bothMarks {
			number, _, _ := parseAmount(field, decimal)
			s.values[len(bothMarks)*i+mark] += number
		}
	}
}

func (a *audit) judge(name totalsName, fields [][]byte) verdict {
	amounts := parseAmounts(fields, a.layout.most)
	// A short row may have left out the empty fields before its amounts.
	missing := max(0, a.layout.least-len(fields))
	for i, start := range slices.Backward(a.starts) {
		if a.addsUp(start, amounts, 0, name) || missing > 0 && a.addsUp(start, amounts, missing, name) {
			// The groups inside this one are closed.
			a.starts, a.hadTotals = a.starts[:i+1], true
			a.startGroup()
			return isTotals
		}
	}
	switch {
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
	const mostSums = 1 << 13
	if len(a.starts) > 2 && len(a.starts)*len(a.now.values) > mostSums {
		a.starts = slices.Delete(a.starts, 1, 2)
	}
	a.starts = append(a.starts, sums{a.now.rows, slices.Clone(a.now.values)})
}

// claimedSum is one way to read an amount of a totals row.
type claimedSum struct {
	// at is its place in sums.
	at               int
	number, rounding float64
}

func parseAmounts(fields [][]byte, width int) (amounts []claimedSum) {
	for i, field := range fields[:min(len(fields), width)] {
		for mark, decimal := range bothMarks {
			if number, rounding, ok := parseAmount(field, decimal); ok {
				amounts = append(amounts, claimedSum{len(bothMarks)*i + mark, number, rounding})
			}
		}
	}
	return amounts
}

// addsUp reports whether an amount is the sum, since a start, of the column that lies so far to its
// right. Zeros are evidence only if the name leaves little doubt, and the row has nothing else.
func (a *audit) addsUp(start sums, amounts []claimedSum, shift int, name totalsName) bool {
	rows, zeros := a.now.rows-start.rows, 0
	for _, amount := range amounts {
		at := amount.at + len(bothMarks)*shift
		// Each amount was rounded for display, and such errors grow with the root of their number.
		slack := amount.rounding*(1+math.Sqrt(float64(rows))) + 1e-12*math.Abs(a.now.values[at])
		switch {
		case math.Abs(a.now.values[at]-start.values[at]-amount.number) > slack:
		case amount.number == 0:
			zeros++
		case rows > 0:
			return true
		}
	}
	return name != partialName && zeros > 0 && zeros == len(amounts)
}

// parseAmount reads a number as a spreadsheet shows it. The rounding is half its last decimal place, if it has one.
func parseAmount(field []byte, decimal Decimal) (number, rounding float64, ok bool) {
	field = trim(field)
	negative := len(field) > 0 && (field[0] == '(' || field[0] == '-')
	digits := bytes.TrimFunc(field, func(r rune) bool {
		return r == '(' || r == ')' || r == '%' || r == '-' || unicode.Is(unicode.Sc, r) || unicode.IsSpace(r)
	})
	if len(digits) == 0 || !isDigit(digits[len(digits)-1]) || !decimal.reads(digits) {
		return 0, 0, false
	}
	number, err := decimal.ParseNumber(digits)
	if negative || bytes.IndexByte(field[:bytes.Index(field, digits)], '-') >= 0 {
		number = -number
	}
	if _, decimals := cutAt(digits, byte(decimal)); len(decimals) > 0 {
		rounding = math.Pow10(-countDigits(decimals)) / 2
	}
	return number, rounding, err == nil
}

const longestRecording = 16 << 20

var errNotRecorded = errors.New("the text was not kept")

// recording is a Source that keeps the start of its text, for one more reading.
type recording struct {
	source Source

	mutex sync.Mutex
	kept  bytes.Buffer
	// room is how much more may be kept, and ended is set once all of the text is.
	room  int
	ended bool
}

func (r *recording) Fill(ctx context.Context, buffer []byte) (int, error) {
	n, err := r.source.Fill(ctx, buffer)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.room -= n; r.room >= 0 {
		r.kept.Write(buffer[:n])
		r.ended = errors.Is(err, io.EOF)
	}
	return n, err
}

// stop drops the text, which nobody will ask for.
func (r *recording) stop() { r.kept, r.room = bytes.Buffer{}, -1 }

// replay is the Source of a recording's text. What it takes makes room for more.
type replay struct{ *recording }

func (r replay) Fill(_ context.Context, buffer []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	n, _ := r.kept.Read(buffer)
	if r.room >= 0 {
		r.room += n
	}
	switch {
	case r.ended && r.kept.Len() == 0:
		return n, io.EOF
	case n == 0:
		return 0, errNotRecorded
	}
	return n, nil
}
