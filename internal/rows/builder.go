package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/summaryd/summaryd/internal/notation"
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

// errFiltered leaves out a row that was not asked for. It does not count as skipped.
var errFiltered = errors.New("the row was not asked for")

// builder gathers the rows of one plan's batch, column by column.
type builder struct {
	reader  *Reader
	plan    *Plan
	filters []filterColumn
	columns []wireColumn
	batch   *Batch
	// size is the length of all the columns.
	size  int
	times *timeReader
	// latestMs is the latest time that a row of the batch may have.
	latestMs int64
	// ascii is set while no text of the block needs checking or normalizing.
	ascii      bool
	normalized []byte
}

// wireColumn gathers the encoded elements of one column.
type wireColumn struct {
	column
	// binWidth is set if the column places rows in bins.
	binWidth float64
	numbers  numberReader
	wire     []byte
	// rowStart is the length of wire before the current row.
	rowStart int
}

// filterColumn remembers its last verdict, since neighbouring rows often have the same field.
type filterColumn struct {
	column
	last []byte
	kept bool
}

// newBuilder returns the builder of the part that follows the earlier ones.
func newBuilder(r *Reader, earlier []*builder) *builder {
	part := len(earlier)
	plan := r.plan.each()[part]
	b := &builder{reader: r, plan: plan}
	for _, c := range r.layout.columns {
		c = r.layout.prepare(c)
		switch {
		case c.part != part:
		case c.role == keepRole:
			b.filters = append(b.filters, filterColumn{column: c, kept: c.match("")})
		case c.role <= labelRole:
			encoded := wireColumn{column: c, numbers: newNumberReader(r, c)}
			if plan.placesInBins(c.role) {
				encoded.binWidth = plan.spec.GetBin()
			}
			if c.role == timeRole {
				b.times = shareTimeReader(newTimeReader(r, c), earlier)
			}
			b.columns = append(b.columns, encoded)
		}
	}
	return b
}

// shareTimeReader returns an earlier builder's reader if it is set up alike. That has just parsed the row's time.
func shareTimeReader(own timeReader, earlier []*builder) *timeReader {
	for _, b := range earlier {
		if t := b.times; t != nil && t.format == own.format && t.zone == own.zone && t.year == own.year && t.dateOrder == own.dateOrder {
			return t
		}
	}
	return &own
}

func (b *builder) takesFieldsAsTheyAre() bool {
	return !slices.ContainsFunc(b.reader.layout.columns, func(c column) bool { return c.role > labelRole })
}

func (b *builder) isFull() bool { return b.size >= fullBatch }

// start begins a batch, of text that may be known to be ASCII.
func (b *builder) start(ascii bool) {
	b.batch = new(Batch)
	b.size = 0
	b.ascii = ascii && len(b.plan.Rewrites) == 0
	for i := range b.columns {
		b.columns[i].wire = b.columns[i].wire[:0]
	}
	b.latestMs = math.MaxInt64
	if b.plan.Expires {
		b.latestMs = time.Now().Add(24 * time.Hour).UnixMilli()
	}
}

func (b *builder) finish() *Batch {
	b.batch.Encoded = b.join()
	return b.batch
}

// skip counts a row that was left out, or returns the error that ends the file.
func (b *builder) skip(line int, cause error) error {
	switch skipped := &b.batch.Skipped; {
	case errors.Is(cause, errFiltered):
		skipped.Filtered++
	case errors.Is(cause, ErrMissingNumber):
		skipped.MissingNumber++
	case errors.Is(cause, errEmptyItem):
		skipped.EmptyItem++
	case !b.reader.plan.SkipBad:
		return &RowError{b.reader.lineError(line, cause)}
	default:
		skipped.Bad++
		if skipped.FirstBad == nil {
			skipped.FirstBad = b.reader.lineError(line, cause)
		}
	}
	return nil
}

// checkFilters returns errFiltered for a row that is not to be kept.
func (b *builder) checkFilters(r *record) error {
	for i := range b.filters {
		c := &b.filters[i]
		field, err := c.read(r)
		if err == nil {
			field, err = b.normalize(field)
		}
		if err != nil {
			return b.fieldError(&c.column, field, err)
		}
		if !bytes.Equal(field, c.last) {
			c.last = append(c.last[:0], field...)
			c.kept = c.match(asString(field))
		}
		if !c.kept {
			return errFiltered
		}
	}
	return nil
}

// appendRow adds a record to every column, or to none.
func (b *builder) appendRow(r *record) error {
	size := 0
	for i := range b.columns {
		c := &b.columns[i]
		c.rowStart = len(c.wire)
		field, err := c.read(r)
		if err == nil {
			err = b.appendField(c, field, r.line)
		}
		if err != nil {
			b.dropRow(i + 1)
			return b.fieldError(&c.column, field, err)
		}
		size += len(c.wire)
	}
	b.size = size
	return nil
}

// fieldError puts the column and the field before the error of a bad one.
func (b *builder) fieldError(c *column, field []byte, err error) error {
	if errors.Is(err, errFiltered) || errors.Is(err, ErrMissingNumber) || errors.Is(err, errEmptyItem) {
		return err
	}
	switch {
	case bytes.IndexByte(field, 0) >= 0:
		err = errZeroByte
	case !utf8.Valid(field):
		err = errNotUTF8
	}
	return fmt.Errorf("%s%.60q %w", b.reader.layout.describe(c.field), field, err)
}

// dropRow takes the current row out of the first columns.
func (b *builder) dropRow(columns int) {
	for i := range b.columns[:columns] {
		c := &b.columns[i]
		c.wire = c.wire[:c.rowStart]
	}
}

// appendField may leave junk in the column when it fails. Its errors read on from the field's text.
func (b *builder) appendField(c *wireColumn, field []byte, line int) error {
	switch c.role {
	case itemRole, labelRole:
		return b.appendText(c, field)
	case weightRole:
		weight, err := b.reader.decimal.parseWeight(cutCurrency(field, c.currency))
		c.wire = binary.AppendUvarint(c.wire, weight)
		return err
	case timeRole:
		ms, err := b.times.parseAt(field, line, c.order)
		if err == nil && b.plan.Times.excludes(ms) {
			return errFiltered
		}
		if err == nil && ms > b.latestMs {
			return errAhead
		}
		c.wire = binary.AppendUvarint(c.wire, uint64(ms))
		return err
	default:
		number, err := c.numbers.parse(field)
		if c.binWidth != 0 && err == nil {
			if b.plan.Bins.excludes(number) {
				return errFiltered
			}
			err = checkBin(number, c.binWidth)
		}
		c.wire = binary.LittleEndian.AppendUint64(c.wire, math.Float64bits(number))
		return err
	}
}

func (b *builder) appendText(c *wireColumn, field []byte) error {
	text, err := b.normalize(field)
	switch {
	case err != nil:
		return err
	case len(text) == 0 && c.role == itemRole:
		return errEmptyItem
	case len(text) > maxText:
		return fmt.Errorf("starts a text of %d bytes; the limit is %d", len(text), maxText)
	}
	c.wire = append(binary.AppendUvarint(append(c.wire, wire.TextTag), uint64(len(text))), text...)
	return nil
}

// normalize returns a field as an item or a label. The result holds until the next call.
func (b *builder) normalize(field []byte) ([]byte, error) {
	switch {
	case b.ascii || isPlainText(field):
		return field, nil
	case bytes.IndexByte(field, 0) >= 0:
		return field, errZeroByte
	case !utf8.Valid(field):
		return field, errNotUTF8
	// A decoder writes this character for bytes that mean nothing to it.
	case b.plan.Encoding != nil && bytes.Contains(field, []byte("\ufffd")):
		return field, optionErrorf("has bytes that are not valid in that {encoding}; give the file's own")
	case isNormal(field):
		return field, nil
	}
	b.normalized = append(b.normalized[:0], notation.Text(asString(field))...)
	return b.normalized, nil
}

var packedFields = [...]protowire.Number{valueRole: wire.ValuesField, weightRole: wire.WeightsField, timeRole: wire.TimesField, binRole: wire.BinsField}

// join returns the columns as one summary.v1.Batch, in new memory.
func (b *builder) join() []byte {
	if b.batch.Rows == 0 {
		return nil
	}
	const framing = 256
	encoded := slices.Grow([]byte(nil), b.size+framing*(1+len(b.columns)))
	encoded = protowire.AppendTag(encoded, wire.RowsField, protowire.VarintType)
	encoded = protowire.AppendVarint(encoded, uint64(b.batch.Rows))
	for _, name := range b.plan.spec.GetLabels() {
		if text, set := b.plan.Set[name]; set {
			encoded = wire.AppendLabel(encoded, name, wire.AppendField(nil, wire.LabelValuesField, []byte(notation.Text(text))))
		}
	}
	for _, c := range b.columns {
		switch c.role {
		case itemRole:
			encoded = append(encoded, c.wire...)
		case labelRole:
			encoded = wire.AppendLabel(encoded, c.label, c.wire)
		default:
			encoded = wire.AppendField(encoded, packedFields[c.role], c.wire)
		}
	}
	return encoded
}
