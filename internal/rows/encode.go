package rows

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
)

// encoder turns blocks into batches, one at a time, and reuses its memory.
type encoder struct {
	reader *Reader
	record record
	plain  plainRows
	// builders has one for each part of the plan.
	builders []*builder
	// atEnd is set for the last row of a file.
	atEnd bool

	// What became of the last block: the text that was used, the rest, and the row that stopped it.
	used    []byte
	rest    block
	stopped error
	done    chan *Batch
	// spare is the memory of the last block, for reading another into.
	spare []byte
}

func newEncoder(r *Reader) *encoder {
	e := &encoder{reader: r, done: make(chan *Batch, 1)}
	for range r.plan.each() {
		e.builders = append(e.builders, newBuilder(r, e.builders))
	}
	return e
}

// encode reads a block up to its end, a bad row, or a full batch.
func (e *encoder) encode(b block) *Batch {
	layout := e.reader.layout
	syntax := e.reader.blocks.syntax
	together := e.reader.plan.parts != nil
	// An escape in JSON can stand for any character.
	ascii := !layout.hasEscapes && e.reader.plan.Unwrap == "" && isPlainText(b.text)
	for _, builder := range e.builders {
		builder.start(ascii)
	}
	e.plain.reset(b.text)
	if !together && e.builders[0].takesFieldsAsTheyAre() {
		e.plain.index(syntax)
	}
	whole := new(Batch)
	line, used := b.line, 0
	ignoresBlanks := layout.ignoresBlanks()
	e.stopped = nil
	for {
		if end, rows := e.appendPlainRows(used, line); rows > 0 {
			e.builders[0].batch.addRows(line, rows)
			line, used = line+rows, end
		}
		if used == len(b.text) || slices.ContainsFunc(e.builders, (*builder).isFull) {
			break
		}
		err := e.record.read(syntax, b.text[used:], line)
		isBlank := err == nil && ignoresBlanks && e.record.filled() == 0
		if !isBlank && !isNoRow(err) {
			e.stopped = e.take(whole, err)
			if e.stopped != nil {
				break
			}
		}
		line = line + 1 + e.record.innerLines
		used = used + len(e.record.text)
	}
	e.used = b.text[:used]
	e.rest = block{b.text[used:], line}
	if !together {
		return e.builders[0].finish()
	}
	for _, builder := range e.builders {
		whole.Parts = append(whole.Parts, builder.finish())
	}
	return whole
}

// encodeLastRow reads what beforeTotals kept waiting at the end of a file.
func (e *encoder) encodeLastRow(b block) *Batch {
	e.atEnd = true
	return e.encode(b)
}

// take offers the record, or the error of splitting it, to each builder. It returns the error that
// ends the file.
func (e *encoder) take(whole *Batch, splitErr error) error {
	r, layout := &e.record, e.reader.layout
	if splitErr != nil {
		splitErr = e.reader.hint.addTo(splitErr)
	}
	// A filter comes before this error, so that it can leave such a row out.
	var doubt error
	if splitErr == nil && layout.isTable {
		var isRow bool
		isRow, doubt = e.sortRow()
		if !isRow {
			return nil
		}
		if len(r.fields) != layout.least || r.innerLines > 0 {
			splitErr = layout.checkWidth(r)
		}
	}
	skipped := false
	for _, b := range e.builders {
		err := splitErr
		if err == nil {
			err = cmp.Or(b.checkFilters(r), doubt)
		}
		if err == nil {
			err = b.appendRow(r)
		}
		if err == nil {
			b.batch.addRows(r.line, 1)
			continue
		}
		skipped = skipped || !errors.Is(err, errFiltered)
		if err := b.skip(r.line, err); err != nil {
			return err
		}
	}
	whole.Records++
	if skipped {
		whole.SkippedRecords++
	}
	return nil
}

// sortRow counts a row of a table that is a header or totals, and reports false for it. The error
// is for a row that may be one.
func (e *encoder) sortRow() (isRow bool, doubt error) {
	r, layout, plan := &e.record, e.reader.layout, e.reader.plan
	switch kind := layout.headerKind(r.fields); {
	case kind == otherHeader && !plan.KeepTotals:
		return true, errOtherHeader
	// A name is no number, and a byte-order mark shows where a file began. An item may be anything.
	case kind == sameHeader && layout.least == 1 && layout.readsItems() && !bytes.HasPrefix(r.text, byteOrderMark):
		return true, errHeaderOrItem
	case kind == sameHeader:
		for _, b := range e.builders {
			b.batch.Skipped.Header++
		}
		return false, nil
	}
	if !layout.hasTotals || layout.totalsName(r.fields) == noTotalsName {
		return true, nil
	}
	here := Finding{1, e.reader.name, r.line}
	switch verdict := e.reader.audit.verdict(r.line, r.fields); {
	case verdict == isTotals:
		for _, b := range e.builders {
			b.batch.Skipped.Totals.add(here)
		}
		return false, nil
	case verdict == isUnchecked:
		return true, errUncheckedTotals
	case verdict == isAmbiguous, verdict == isDataIfNotLast && e.atEnd:
		return true, errFalseTotals
	case verdict == isDataIfNotLast:
		for _, b := range e.builders {
			b.batch.Doubts.Totals.add(here)
		}
	}
	return true, nil
}
