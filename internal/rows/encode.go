package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/summaryd/summaryd/internal/wire"
)

const (
	maxText = 4096
	// fullBatch is the size at which a batch ends. With its last row and its request, it then stays
	// under 700 KiB, which fits in a NATS message.
	fullBatch = 640 << 10
)

var errNotUTF8 = optionErrorf("is not valid UTF-8; give the file's {encoding}, such as windows-1252")

var errAhead = errors.New("is over a day ahead of the clock, so a retention would not drop it")

// These two skip a row without making it bad.
var (
	// ErrMissingNumber is the error for a field such as "" or "null".
	ErrMissingNumber = errors.New("the number is missing")
	errEmptyItem     = errors.New("the item is empty")
)

// errOutsideRange leaves out a row that was not asked for. It does not count as skipped.
var errOutsideRange = errors.New("the row is outside the range")

// encoder turns blocks into batches, one at a time, and reuses its memory.
type encoder struct {
	reader  *Reader
	record  record
	plain   plainRows
	columns []wireColumn
	// size is the length of all the columns.
	size  int
	times timeReader
	// latestMs is the latest time that a row of the block may have.
	latestMs int64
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

func newEncoder(r *Reader) *encoder {
	e := &encoder{reader: r, times: timeReader{format: r.plan.TimeFormat, decimal: r.decimal, zone: r.plan.Zone}, done: make(chan *Batch, 1)}
	for _, c := range r.layout.columns {
		encoded := wireColumn{column: c}
		if r.plan.placesInBins(c.role) {
			encoded.binWidth = r.plan.spec.GetBin()
		}
		e.columns = append(e.columns, encoded)
	}
	return e
}

// encode reads a block up to its end, a bad row, or a full batch.
func (e *encoder) encode(b block) *Batch {
	// An escape in JSON can stand for any character.
	e.size, e.stopped, e.ascii = 0, nil, !e.reader.layout.hasEscapes && isASCII(b.text)
	for i := range e.columns {
		e.columns[i].wire = e.columns[i].wire[:0]
	}
	e.latestMs = math.MaxInt64
	if e.reader.plan.Expires {
		e.latestMs = time.Now().Add(24 * time.Hour).UnixMilli()
	}
	batch, layout := new(Batch), e.reader.layout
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
	e.used, e.rest, batch.Encoded = b.text[:used], block{b.text[used:], line}, e.join(batch.Rows)
	batch.Doubts.RepeatedClocks, e.times.repeated = e.times.repeated, 0
	return batch
}

// setAside counts a row that is not plain data, and reports whether it is left out.
func (e *encoder) setAside(batch *Batch, kind rowKind, line int) bool {
	switch here := (Finding{1, e.reader.name, line}); kind {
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
	case errors.Is(cause, ErrMissingNumber):
		skipped.MissingNumber++
	case errors.Is(cause, errEmptyItem):
		skipped.EmptyItem++
	case !e.reader.plan.SkipBad:
		return &RowError{e.reader.lineError(line, cause)}
	default:
		if skipped.Bad++; skipped.FirstBad == nil {
			skipped.FirstBad = e.reader.lineError(line, cause)
		}
	}
	return nil
}

// appendRow adds the record to every column, or to none.
func (e *encoder) appendRow() error {
	layout := e.reader.layout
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
			if errors.Is(err, errOutsideRange) || errors.Is(err, ErrMissingNumber) || errors.Is(err, errEmptyItem) {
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
		weight, err := e.reader.decimal.parseWeight(field)
		c.wire = binary.AppendUvarint(c.wire, weight)
		return err
	case timeRole:
		ms, err := e.times.parse(field)
		if err == nil && e.reader.plan.Times.excludes(ms) {
			return errOutsideRange
		}
		if err == nil && ms > e.latestMs {
			return errAhead
		}
		c.wire = binary.AppendUvarint(c.wire, uint64(ms))
		return err
	default:
		number, err := e.reader.decimal.ParseNumber(field)
		if c.binWidth != 0 && err == nil {
			if e.reader.plan.Bins.excludes(number) {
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
		if e.reader.plan.Encoding != nil && bytes.Contains(text, []byte("\ufffd")) {
			return optionErrorf("has bytes that are not valid in that {encoding}; give the file's own")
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
	c.wire = append(binary.AppendUvarint(append(c.wire, wire.TextTag), uint64(len(text))), text...)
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

var packedFields = [...]protowire.Number{valueRole: wire.ValuesField, weightRole: wire.WeightsField, timeRole: wire.TimesField, binRole: wire.BinsField}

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
	encoded := protowire.AppendTag(make([]byte, 0, size), wire.RowsField, protowire.VarintType)
	encoded = protowire.AppendVarint(encoded, uint64(rows))
	for _, name := range e.reader.plan.spec.GetLabels() {
		if text, set := e.reader.plan.Set[name]; set {
			encoded = appendLabel(encoded, name, wire.AppendField(nil, wire.LabelValuesField, norm.NFC.Bytes([]byte(text))))
		}
	}
	for _, c := range e.columns {
		switch c.role {
		case itemRole:
			encoded = append(encoded, c.wire...)
		case labelRole:
			encoded = appendLabel(encoded, c.label, c.wire)
		default:
			encoded = wire.AppendField(encoded, packedFields[c.role], c.wire)
		}
	}
	return encoded
}

func appendLabel(encoded []byte, name string, values []byte) []byte {
	head := wire.AppendField(nil, wire.LabelNameField, []byte(name))
	encoded = protowire.AppendTag(encoded, wire.LabelsField, protowire.BytesType)
	encoded = protowire.AppendVarint(encoded, uint64(len(head)+len(values)))
	return append(append(encoded, head...), values...)
}
