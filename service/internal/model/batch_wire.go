package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/summaryd/summaryd/internal/wire"
)

// This file reads summary.v1.Batch in place. The generated decoder allocates each string, which
// costs several times more than counting it.

var (
	errMalformed   = errors.New("it is not a valid protobuf message")
	errTooManyRows = fmt.Errorf("it has over %d rows; send smaller batches", MaxRows)
)

// columns is a batch as it was sent, not yet checked.
type columns struct {
	values, bins []float64
	items        texts
	weights      []uint64
	times        []int64
	labels       []labelColumn
	rows         uint32
}

type labelColumn struct {
	name   string
	values texts
}

// rowCount is the stated number of rows, else that of the rows' own columns, else the longest.
func (c *columns) rowCount() int {
	if c.rows > 0 {
		return int(c.rows)
	}
	if rows := max(len(c.values), c.items.len()); rows > 0 {
		return rows
	}
	rows := max(len(c.weights), len(c.times), len(c.bins))
	for _, label := range c.labels {
		rows = max(rows, label.values.len())
	}
	return rows
}

func (c *columns) decode(message []byte) error {
	return eachField(message, &c.items, func(number protowire.Number, wireType protowire.Type, payload []byte) (err error) {
		packed := wireType == protowire.BytesType
		doubles, varints := packed || wireType == protowire.Fixed64Type, packed || wireType == protowire.VarintType
		switch {
		case number == wire.ValuesField && doubles:
			c.values, err = appendDoubles(c.values, payload)
		case number == wire.BinsField && doubles:
			c.bins, err = appendDoubles(c.bins, payload)
		case number == wire.WeightsField && varints:
			c.weights, err = appendVarints(c.weights, payload)
		case number == wire.TimesField && varints:
			c.times, err = appendVarints(c.times, payload)
		case number == wire.LabelsField && packed:
			err = c.decodeLabel(payload)
		case number == wire.RowsField && wireType == protowire.VarintType:
			rows, _ := protowire.ConsumeVarint(payload)
			c.rows = uint32(rows)
		}
		return err
	})
}

func (c *columns) decodeLabel(message []byte) error {
	if len(c.labels) == maxLabels {
		return fmt.Errorf("it has over %d label columns", maxLabels)
	}
	var column labelColumn
	err := eachField(message, &column.values, func(number protowire.Number, wireType protowire.Type, payload []byte) error {
		if number == wire.LabelNameField && wireType == protowire.BytesType {
			column.name = stringOf(payload)
			if !utf8.ValidString(column.name) {
				return fmt.Errorf("the label name %.60q is not valid UTF-8", column.name)
			}
		}
		return nil
	})
	c.labels = append(c.labels, column)
	return err
}

// eachField gathers field 2 of a message in t, and passes every other field's payload to visit.
func eachField(message []byte, t *texts, visit func(protowire.Number, protowire.Type, []byte) error) error {
	t.data = stringOf(message)
	for at := t.appendShort(message, 0); at < len(message); at = t.appendShort(message, at) {
		number, wireType, tagLength := protowire.ConsumeTag(message[at:])
		if tagLength < 0 || !number.IsValid() {
			return errMalformed
		}
		payload := message[at+tagLength:]
		length := protowire.ConsumeFieldValue(number, wireType, payload)
		if length < 0 {
			return errMalformed
		}
		at += tagLength + length
		if payload = payload[:length]; wireType == protowire.BytesType {
			payload, _ = protowire.ConsumeBytes(payload)
		}
		if number == wire.LabelValuesField && wireType == protowire.BytesType {
			t.spans = append(t.spans, textSpan{uint32(at - len(payload)), uint32(at)})
			t.hasLong = true
		} else if err := visit(number, wireType, payload); err != nil {
			return err
		}
		if t.len() > MaxRows {
			return errTooManyRows
		}
	}
	return nil
}

func appendDoubles(column []float64, payload []byte) ([]float64, error) {
	if len(payload)%8 != 0 {
		return nil, errMalformed
	}
	start := len(column)
	if start+len(payload)/8 > MaxRows {
		return nil, errTooManyRows
	}
	column = slices.Grow(column, len(payload)/8)[:start+len(payload)/8]
	for i := range column[start:] {
		column[start+i] = math.Float64frombits(binary.LittleEndian.Uint64(payload[8*i:]))
	}
	return column, nil
}

func appendVarints[T int64 | uint64](column []T, payload []byte) ([]T, error) {
	_, firstLength := protowire.ConsumeVarint(payload)
	column = slices.Grow(column, min(len(payload)/max(firstLength, 1), MaxRows))
	for len(payload) > 0 {
		value, length := protowire.ConsumeVarint(payload)
		if length < 0 {
			return nil, errMalformed
		}
		if len(column) == MaxRows {
			return nil, errTooManyRows
		}
		column, payload = append(column, T(value)), payload[length:]
	}
	return column, nil
}

// texts is a column of strings that lie in one message. It holds no pointer for each, so the
// garbage collector does not walk it.
type texts struct {
	data    string
	spans   []textSpan
	hasLong bool
}

type textSpan struct{ from, to uint32 }

func (t *texts) len() int { return len(t.spans) }

func (t *texts) at(row int) string {
	span := t.spans[row]
	return t.data[span.from:span.to]
}

// appendShort reads the run of texts under 128 bytes that starts at the given place, and returns
// where it ends.
func (t *texts) appendShort(message []byte, at int) int {
	spans := t.spans
	for at+1 < len(message) && message[at] == wire.TextTag && message[at+1] < 0x80 && len(spans) <= MaxRows {
		end := at + 2 + int(message[at+1])
		if end > len(message) {
			break
		}
		if spans == nil {
			spans = make([]textSpan, 0, min((len(message)-at)/max(end-at, 8)+1, MaxRows))
		}
		spans, at = append(spans, textSpan{uint32(at + 2), uint32(end)}), end
	}
	t.spans = spans
	return at
}

// adjacent returns the bytes of the first texts if they are all short, and follow each other.
func (t *texts) adjacent(count int) (string, bool) {
	if t.hasLong {
		return "", false
	}
	for i, span := range t.spans[1:count] {
		if span.from != t.spans[i].to+2 {
			return "", false
		}
	}
	return t.data[t.spans[0].from-2 : t.spans[count-1].to], true
}

// encoded returns the first texts as the fields of a message, in their shortest form.
func (t *texts) encoded(count int) string {
	if fields, ok := t.adjacent(count); ok {
		return fields
	}
	var fields []byte
	for row := range count {
		fields = protowire.AppendString(append(fields, wire.TextTag), t.at(row))
	}
	return stringOf(fields)
}

// knownValid checks all texts in one pass where it can. A short text has an ASCII length before it
// and the start of a field, or the end, after it. So if the bytes from the first to the last are
// UTF-8 and only ASCII tags and lengths part them, no character straddles two texts.
func (t *texts) knownValid() bool {
	if t.len() == 0 {
		return true
	}
	fields, ok := t.adjacent(t.len())
	return ok && utf8.ValidString(fields)
}

// stringOf views bytes as a string. Whoever keeps the string past a change of the bytes copies it.
func stringOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
