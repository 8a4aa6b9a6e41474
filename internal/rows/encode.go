package rows

import (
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
	for part := range r.plan.each() {
		e.builders = append(e.builders, newBuilder(r, part))
	}
	return e
}

// encode reads a block up to its end, a bad row, or a full batch.
func (e *encoder) encode(b block) *Batch {
	layout, together := e.reader.layout, e.reader.plan.parts != nil
	// An escape in JSON can stand for any character.
	ascii := !layout.hasEscapes && isASCII(b.text)
	for _, builder := range e.builders {
		builder.start(ascii)
	}
	e.plain.reset(b.text)
	if !together && e.builders[0].takesFieldsAsTheyAre() {
		e.plain.index(layout.syntax)
	}
	whole := new(Batch)
	line, used := b.line, 0
	ignoresBlanks := layout.ignoresBlanks()
	for e.stopped = nil; ; {
		if end, rows := e.appendPlainRows(used); rows > 0 {
			e.builders[0].batch.addRows(line, rows)
			line, used = line+rows, end
		}
		if used == len(b.text) || slices.ContainsFunc(e.builders, (*builder).isFull) {
			break
		}
		length, err := layout.syntax.split(b.text[used:], &e.record)
		if err != nil || !ignoresBlanks || e.record.filled() > 0 {
			if e.stopped = e.take(whole, line, err); e.stopped != nil {
				break
			}
		}
		line, used = line+1+e.record.innerLines, used+length
	}
	e.used, e.rest = b.text[:used], block{b.text[used:], line}
	if !together {
		return e.builders[0].finish()
	}
	for _, builder := range e.builders {
		whole.Parts = append(whole.Parts, builder.finish())
	}
	return whole
}

// take offers the record, or the error of splitting it, to each builder. It returns the error that
// ends the file.
func (e *encoder) take(whole *Batch, line int, splitErr error) error {
	layout := e.reader.layout
	if splitErr == nil && (layout.hasTotals || layout.repeatsHeader) && e.setAside(line) {
		return nil
	}
	if splitErr == nil && len(e.record.fields) != layout.least {
		splitErr = layout.checkWidth(&e.record)
	}
	skipped := false
	for _, b := range e.builders {
		err := splitErr
		if err == nil {
			err = b.appendRow(e.record.fields)
		}
		if err == nil {
			b.batch.addRows(line, 1)
			continue
		}
		skipped = skipped || !errors.Is(err, errFiltered)
		if err := b.skip(line, err); err != nil {
			return err
		}
	}
	whole.Records++
	if skipped {
		whole.SkippedRecords++
	}
	return nil
}

// setAside counts a row that is not plain data, and reports whether it is left out.
func (e *encoder) setAside(line int) bool {
	kind := e.reader.layout.kindOf(e.record.fields)
	for _, b := range e.builders {
		switch here := (Finding{1, e.reader.name, line}); kind {
		case headerRow:
			b.batch.Skipped.Header++
		case totalsRow:
			b.batch.Skipped.Totals.add(here)
		case doubtfulRow:
			b.batch.Doubts.Totals.add(here)
		}
	}
	return kind == headerRow || kind == totalsRow
}
