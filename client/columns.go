package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/wire"
)

// The server's limits on a row. One that passes a rarer limit is found when its batch is refused.
const (
	maxValue = 1e100
	maxText  = 4096
)

var (
	errTakesItems = errors.New("it takes items; call Item")
	errNeedsValue = errors.New("its rows need a value; call Value, or Record")
)

// shape is the columns that a summary takes.
type shape struct {
	labels                   []string
	takesItems, takesWeights bool
	timed, binned            bool
	clock                    *clock
}

func shapeOf(spec *summaryv1.Spec) (shape, error) {
	kind := kinds.Of(spec)
	if kind == nil {
		return shape{}, errors.New("it is of a kind that this client does not know; use a newer one")
	}
	return shape{
		labels: spec.GetLabels(), takesItems: kind.Has(kinds.TakesItems), takesWeights: kind.Has(kinds.TakesWeights),
		timed: spec.GetBucket() != nil, binned: spec.GetBin() != 0, clock: newClock(),
	}, nil
}

// check returns a valid row's time. It is taken here, so that an outage moves no row to a later bucket.
func (s *shape) check(row *Row) (timeMs int64, _ error) {
	switch {
	case len(row.Labels) != len(s.labels):
		return 0, fmt.Errorf("the row has %d labels, and the summary has %q", len(row.Labels), s.labels)
	case !(math.Abs(row.Value) <= maxValue):
		return 0, fmt.Errorf("the value is %v; it must be a finite number, up to %v in size", row.Value, maxValue)
	case row.Weight > 1 && !s.takesWeights:
		return 0, errors.New("its kind takes no weights")
	case row.Item != "" && !s.takesItems:
		return 0, errNeedsValue
	case s.takesItems && !isText(row.Item):
		return 0, fmt.Errorf("the item must be UTF-8, up to %d bytes", maxText)
	}
	for i, text := range row.Labels {
		if !isText(text) {
			return 0, fmt.Errorf("label %s must be UTF-8, up to %d bytes", s.labels[i], maxText)
		}
	}
	switch {
	case !s.timed:
		return 0, nil
	case row.Time.IsZero():
		return s.clock.nowMs(), nil
	default:
		return row.Time.UnixMilli(), nil
	}
}

func isText(text string) bool { return len(text) <= maxText && utf8.ValidString(text) }

// columns is rows as the elements of a summary.v1.Batch. It keeps its memory from batch to batch.
type columns struct {
	rows, bytes           int
	numbers, items, times []byte
	// weights is empty while every row counts once.
	weights []byte
	labels  [][]byte
}

// add returns how many bytes the row took.
func (c *columns) add(s *shape, row *Row, timeMs int64) int {
	if s.takesItems {
		c.items = appendText(c.items, row.Item)
	}
	if !s.takesItems || s.binned {
		c.numbers = binary.LittleEndian.AppendUint64(c.numbers, math.Float64bits(row.Value))
	}
	if s.timed {
		c.times = protowire.AppendVarint(c.times, uint64(timeMs))
	}
	if row.Weight > 1 && len(c.weights) == 0 {
		for range c.rows {
			c.weights = append(c.weights, 1)
		}
	}
	if row.Weight > 1 || len(c.weights) > 0 {
		c.weights = protowire.AppendVarint(c.weights, max(row.Weight, 1))
	}
	before := c.bytes
	c.bytes = len(c.numbers) + len(c.items) + len(c.times) + len(c.weights)
	for i, text := range row.Labels {
		c.labels[i] = appendText(c.labels[i], text)
		c.bytes += len(c.labels[i])
	}
	c.rows++
	return c.bytes - before
}

func appendText(column []byte, text string) []byte {
	return append(binary.AppendUvarint(append(column, wire.TextTag), uint64(len(text))), text...)
}

// take encodes the rows, into spare if that has room, and leaves the columns empty.
func (c *columns) take(s *shape, spare []byte) wire.Batch {
	const framing = 256
	out := slices.Grow(spare[:0], c.bytes+framing*(1+len(c.labels)))
	out = protowire.AppendVarint(protowire.AppendTag(out, wire.RowsField, protowire.VarintType), uint64(c.rows))
	out = append(out, c.items...)
	c.items = c.items[:0]
	numbersField := wire.ValuesField
	if s.takesItems {
		numbersField = wire.BinsField
	}
	pack := func(field protowire.Number, column *[]byte) {
		if len(*column) > 0 {
			out = wire.AppendField(out, field, *column)
		}
		*column = (*column)[:0]
	}
	pack(numbersField, &c.numbers)
	pack(wire.TimesField, &c.times)
	pack(wire.WeightsField, &c.weights)
	for i, name := range s.labels {
		out = wire.AppendLabel(out, name, c.labels[i])
		c.labels[i] = c.labels[i][:0]
	}
	c.rows, c.bytes = 0, 0
	return out
}
