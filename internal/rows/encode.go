package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of summary.v1.Batch and summary.v1.LabelColumn.
const (
	valuesField protowire.Number = 1 + iota
	itemsField
	weightsField
	timesField
	binsField
	labelsField
	rowsField

	labelNameField   protowire.Number = 1
	labelValuesField protowire.Number = 2

	// Items and label values have the same field number.
	textTag = byte(itemsField)<<3 | byte(protowire.BytesType)
)

const (
	maxText = 4096
	// fullBatch is the size at which a batch ends. With its last row and its request, it then stays
	// under 700 KiB, which fits in a NATS message.
	fullBatch = 640 << 10
)

var errNotUTF8 = errors.New("is not valid UTF-8; give the file's --encoding, such as windows-1252")

// These two skip a row without making it bad.
var (
	errMissingNumber = errors.New("the number is missing")
	errEmptyItem     = errors.New("the item is empty")
)

// errOutsideRange leaves out a row that was not asked for. It does not count as skipped.
var errOutsideRange = errors.New("the row is outside the range")

// encoder turns blocks into batches, one at a time, and reuses its memory.
type encoder struct {
	file    *File
	record  record
	plain   plainRows
	columns []wireColumn
	// size is the length of all the columns.
	size  int
	times timeReader
	// ascii is set while no text of the block needs checking or normalizing.
	ascii      bool
	normalized []byte

	// What became of the last block: the text that was used, the rest, and the row that stopped it.
	used    []byte
	rest    block
	stopped error
	done    chan *Batch
	// spare is the memory of the last block, for reading another into.
	spare []byte
}

// wireColumn gathers the encoded elements of one column.
type wireColumn struct {
	column
	// binWidth is set if the column places rows in bins.
	binWidth float64
	wire     []byte
	// rowStart is the length of wire before the current row.
	rowStart int
}

func newEncoder(f *File) *encoder {
	e := &encoder{file: f, times: timeReader{format: f.plan.TimeFormat, decimal: f.decimal, zone: f.plan.Zone}, done: make(chan *Batch, 1)}
	for _, c := range f.layout.columns {
		encoded := wireColumn{column: c}
		if f.plan.placesInBins(c.role) {
			encoded.binWidth = f.plan.spec.GetBin()
		}
		e.columns = append(e.columns, encoded)
	}
	return e
}

// encode reads a block up to its end, a bad row, or a full batch.
func (e *encoder) encode(b block) *Batch {
	// An escape in JSON can stand for any character.
	e.size, e.stopped, e.ascii = 0, nil, e.file.layout.format != JSONLines && isASCII(b.text)
	for i := range e.columns {
		e.columns[i].wire = e.columns[i].wire[:0]
	}
	batch, layout := new(Batch), e.file.layout
	line, used := b.line, 0
	ignoresBlanks, sortsRows := layout.ignoresBlanks(), layout.hasTotals || layout.repeatsHeader
	e.plain.index(b.text, layout.syntax)
	for {
		if end, rows := e.appendPlainRows(used); rows > 0 {
			batch.addRows(line, rows)
			line, used = line+rows, end
		}
		if used == len(b.text) || e.size >= fullBatch {
			break
		}
		length, err := layout.syntax.split(b.text[used:], &e.record)
		ignored := err == nil && ignoresBlanks && e.record.filled() == 0
		if sortsRows && err == nil && !ignored {
			if kind := layout.kindOf(e.record.fields); kind != dataRow {
				ignored = e.setAside(batch, kind, line)
			}
		}
		if !ignored {
			if err == nil {
				err = e.appendRow()
			}
			if err == nil {
				batch.addRows(line, 1)
			} else if e.stopped = e.skip(&batch.Skipped, line, err); e.stopped != nil {
				break
			}
		}
		line, used = line+1+e.record.innerLines, used+length
	}
	e.used, e.rest, batch.wire = b.text[:used], block{b.text[used:], line}, e.join(batch.Rows)
	batch.Doubts.RepeatedClocks, e.times.repeated = e.times.repeated, 0
	return batch
}

// setAside counts a row that is not plain data, and reports whether it is left out.
func (e *encoder) setAside(batch *Batch, kind rowKind, line int) bool {
	switch here := (Finding{1, e.file.name, line}); kind {
	case headerRow:
		batch.Skipped.Header++
	case totalsRow:
		batch.Skipped.Totals.add(here)
	default:
		batch.Doubts.Totals.add(here)
		return false
	}
	return true
}

// skip counts a row that was left out, or returns the error that ends the file.
func (e *encoder) skip(skipped *Skipped, line int, cause error) error {
	switch {
	case errors.Is(cause, errOutsideRange):
		skipped.Filtered++
	case errors.Is(cause, errMissingNumber):
		skipped.MissingNumber++
	case errors.Is(cause, errEmptyItem):
		skipped.EmptyItem++
	case !e.file.plan.SkipBad:
		return &RowError{e.file.lineError(line, cause)}
	default:
		if skipped.Bad++; skipped.FirstBad == nil {
			skipped.FirstBad = e.file.lineError(line, cause)
		}
	}
	return nil
}

// appendRow adds the record to every column, or to none.
func (e *encoder) appendRow() error {
	layout := e.file.layout
	if len(e.record.fields) != layout.least {
		if err := layout.checkWidth(&e.record); err != nil {
			return err
		}
	}
	size := 0
	for i := range e.columns {
		c := &e.columns[i]
		c.rowStart = len(c.wire)
		var field []byte
		if c.field < len(e.record.fields) {
			field = trim(e.record.fields[c.field])
		}
		if err := e.appendField(c, field); err != nil {
			e.dropRow(i + 1)
			if errors.Is(err, errOutsideRange) || errors.Is(err, errMissingNumber) || errors.Is(err, errEmptyItem) {
				return err
			}
			if !utf8.Valid(field) {
				err = errNotUTF8
			}
			return fmt.Errorf("%s%.60q %w", layout.describe(c.field), field, err)
		}
		size += len(c.wire)
	}
	e.size = size
	return nil
}

// dropRow takes the current row out of the first columns.
func (e *encoder) dropRow(columns int) {
	for i := range e.columns[:columns] {
		c := &e.columns[i]
		c.wire = c.wire[:c.rowStart]
	}
}

// appendField may leave junk in the column when it fails. Its errors read on from the field's text.
func (e *encoder) appendField(c *wireColumn, field []byte) error {
	switch c.role {
	case itemRole, labelRole:
		return e.appendText(c, field)
	case weightRole:
		weight, err := e.file.decimal.parseWeight(field)
		c.wire = binary.AppendUvarint(c.wire, weight)
		return err
	case timeRole:
		ms, err := e.times.parse(field)
		if err == nil && e.file.plan.Times.excludes(ms) {
			return errOutsideRange
		}
		c.wire = binary.AppendUvarint(c.wire, uint64(ms))
		return err
	default:
		number, err := e.file.decimal.parseNumber(field)
		if c.binWidth != 0 && err == nil {
			if e.file.plan.Bins.excludes(number) {
				return errOutsideRange
			}
			err = checkBin(number, c.binWidth)
		}
		c.wire = binary.LittleEndian.AppendUint64(c.wire, math.Float64bits(number))
		return err
	}
}

func (e *encoder) appendText(c *wireColumn, text []byte) error {
	if !e.ascii && !isASCII(text) {
		if !utf8.Valid(text) {
			return errNotUTF8
		}
		// A decoder writes this character for bytes that mean nothing to it.
		if e.file.plan.Encoding != nil && bytes.Contains(text, []byte("\ufffd")) {
			return errors.New("has bytes that are not valid in that --encoding; give the file's own")
		}
		if norm.NFC.QuickSpan(text) < len(text) {
			e.normalized = norm.NFC.Append(e.normalized[:0], text...)
			text = e.normalized
		}
	}
	switch {
	case len(text) == 0 && c.role == itemRole:
		return errEmptyItem
	case len(text) > maxText:
		return fmt.Errorf("starts a text of %d bytes; the limit is %d", len(text), maxText)
	}
	c.wire = append(binary.AppendUvarint(append(c.wire, textTag), uint64(len(text))), text...)
	return nil
}

func isASCII(text []byte) bool {
	var all uint64
	for order := binary.LittleEndian; len(text) >= 32; text = text[32:] {
		all |= order.Uint64(text) | order.Uint64(text[8:]) | order.Uint64(text[16:]) | order.Uint64(text[24:])
	}
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

var packedFields = [...]protowire.Number{valueRole: valuesField, weightRole: weightsField, timeRole: timesField, binRole: binsField}

// join returns the columns as one summary.v1.Batch, in new memory.
func (e *encoder) join(rows int) []byte {
	if rows == 0 {
		return nil
	}
	const framing = 256
	size := framing
	for _, c := range e.columns {
		size += framing + len(c.wire)
	}
	wire := protowire.AppendTag(make([]byte, 0, size), rowsField, protowire.VarintType)
	wire = protowire.AppendVarint(wire, uint64(rows))
	for _, name := range e.file.plan.spec.GetLabels() {
		if text, set := e.file.plan.Set[name]; set {
			wire = appendLabel(wire, name, appendBytes(nil, labelValuesField, norm.NFC.Bytes([]byte(text))))
		}
	}
	for _, c := range e.columns {
		switch c.role {
		case itemRole:
			wire = append(wire, c.wire...)
		case labelRole:
			wire = appendLabel(wire, c.label, c.wire)
		default:
			wire = appendBytes(wire, packedFields[c.role], c.wire)
		}
	}
	return wire
}

func appendBytes(wire []byte, field protowire.Number, payload []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(wire, field, protowire.BytesType), payload)
}

func appendLabel(wire []byte, name string, values []byte) []byte {
	head := appendBytes(nil, labelNameField, []byte(name))
	wire = protowire.AppendTag(wire, labelsField, protowire.BytesType)
	wire = protowire.AppendVarint(wire, uint64(len(head)+len(values)))
	return append(append(wire, head...), values...)
}
