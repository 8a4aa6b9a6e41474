package model

import (
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// The limits of a batch.
const (
	MaxRows  = 1_000_000
	MaxValue = 1e100
	MaxText  = 4096
)

// Batch is rows that are valid for a spec. Its texts point into the bytes that it was read from.
type Batch struct {
	Spec *Spec
	Rows int
	// Time stamps the rows that have none, and says which have expired. Admission sets it.
	clock.Time

	values  []float64
	items   texts
	weights []uint64
	// These three may have length 1, which stands for all rows.
	times  []int64
	bins   []int64
	labels []texts // in the spec's order

	encodedBytes int
}

// ReadBatch decodes an encoded summary.v1.Batch and checks it against a spec. The bytes must not
// change while the batch is in use.
func ReadBatch(encoded []byte, spec *Spec) (*Batch, error) {
	var c columns
	if err := c.decode(encoded); err != nil {
		return nil, fault.New(fault.InvalidBatch, "batch: %w", err)
	}
	b := &Batch{Spec: spec, Rows: c.rowCount(), values: c.values, items: c.items, weights: c.weights, times: c.times, encodedBytes: len(encoded)}
	for _, check := range [...]func(*Batch, *columns) error{
		(*Batch).checkColumns, (*Batch).checkNumbers, (*Batch).checkItems, (*Batch).placeLabels, (*Batch).placeBins,
	} {
		if err := check(b, &c); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// memoryBytes is about what the batch keeps in memory.
func (b *Batch) memoryBytes() int {
	const overhead = 512
	return overhead + b.encodedBytes + 8*(len(b.weights)+len(b.times)+len(b.bins)+b.Rows*(len(b.labels)+2))
}

func (b *Batch) checkColumns(c *columns) error {
	if b.Rows > MaxRows {
		return fault.New(fault.InvalidBatch, "batch: %w", errTooManyRows)
	}
	kind := b.Spec.Kind
	for _, column := range [...]struct {
		name                       string
		length                     int
		taken, needed, mayStandOne bool
	}{
		{"values", len(c.values), kind.Has(TakesValues), kind.Has(TakesValues) && !kind.Has(TakesBareRows), false},
		{"items", c.items.len(), kind.Has(TakesItems), kind.Has(TakesItems), false},
		{"weights", len(c.weights), kind.Has(TakesWeights), false, false},
		{"times_unix_ms", len(c.times), true, false, true},
		{"bins", len(c.bins), true, false, true},
	} {
		switch {
		case column.length > 0 && !column.taken:
			return fault.New(fault.InvalidBatch, "batch: kind %s takes no %s; it takes %s", kind.Name, column.name, kind.takes())
		case column.length == 0 && column.needed && b.Rows > 0:
			return fault.New(fault.InvalidBatch, "batch: there are no %s; kind %s takes %s", column.name, kind.Name, kind.takes())
		case column.length > 0 && column.length != b.Rows && (column.length > 1 || !column.mayStandOne):
			return b.wrongLength(column.name, column.length)
		}
	}
	return nil
}

func (k *Kind) takes() string {
	text := "values"
	if k.Has(TakesItems) {
		text = "items"
	}
	switch {
	case k.Has(TakesWeights):
		return text + ", with or without weights"
	case k.Has(TakesBareRows):
		return "rows, with or without " + text
	default:
		return text
	}
}

func (b *Batch) wrongLength(column string, length int) error {
	return fault.New(fault.InvalidBatch, "batch: %s has length %d, but the batch has %d rows; columns must be of equal length",
		column, length, b.Rows)
}

func badRow(row int, format string, args ...any) error {
	return fault.New(fault.InvalidBatch, "batch row %d: "+format, append([]any{row + 1}, args...)...).With("row", uint64(row+1))
}

func (b *Batch) checkNumbers(*columns) error {
	for row, value := range b.values {
		if !(math.Abs(value) <= MaxValue) {
			return badRow(row, "the value is %v; it must be a finite number, up to %v in size", value, MaxValue)
		}
	}
	for row, ms := range b.times {
		if ms < MinTimeMs || ms > MaxTimeMs {
			return badRow(row, "the time %d is not in the years 100 to 9899; times are Unix milliseconds", ms)
		}
	}
	return nil
}

func (b *Batch) checkItems(*columns) error { return b.items.check("the item") }

func (t *texts) check(what string) error {
	if t.knownValid() {
		return nil
	}
	for row := range t.len() {
		switch text := t.at(row); {
		case len(text) > MaxText:
			return badRow(row, "%s has %d bytes; the limit is %d", what, len(text), MaxText)
		case !utf8.ValidString(text):
			return badRow(row, "%s, %.60q, is not valid UTF-8", what, text)
		}
	}
	return nil
}

func (b *Batch) placeLabels(c *columns) error {
	names := b.Spec.Labels
	b.labels = make([]texts, len(names))
	for _, column := range c.labels {
		place, err := b.Spec.LabelIndex(column.name)
		switch length := column.values.len(); {
		case err != nil:
			return fault.New(fault.InvalidBatch, "batch: %w", err)
		case b.labels[place].len() > 0:
			return fault.New(fault.InvalidBatch, "batch: label %q has two columns", column.name)
		case length != b.Rows && length != 1:
			return b.wrongLength("label "+column.name, length)
		}
		if err := column.values.check("label " + column.name); err != nil {
			return err
		}
		b.labels[place] = column.values
	}
	for place, column := range b.labels {
		if column.len() == 0 && b.Rows > 0 {
			return fault.New(fault.InvalidBatch, "batch: label %q has no column; each row needs a value for it", names[place])
		}
	}
	return nil
}

func (b *Batch) placeBins(c *columns) error {
	grid, numbers := b.Spec.Grid, c.bins
	if !grid.Binned() {
		if len(numbers) > 0 {
			return fault.New(fault.InvalidBatch, "batch: it has bins, but the summary's spec has no bin width")
		}
		return nil
	}
	if len(numbers) == 0 {
		numbers = c.values
	}
	if len(numbers) == 0 && b.Rows > 0 {
		return fault.New(fault.InvalidBatch, "batch: there are no bins; each row needs a number that places it in one")
	}
	b.bins = make([]int64, len(numbers))
	for row, number := range numbers {
		var ok bool
		b.bins[row], ok = grid.BinAt(number)
		if !ok {
			return badRow(row, "%v has no bin; it must be finite and within %v widths (%v) of 0", number, maxBin, grid.BinWidth)
		}
	}
	return nil
}

func (b *Batch) weight(row int) uint64 {
	if len(b.weights) == 0 {
		return 1
	}
	return b.weights[row]
}

func (b *Batch) time(row int) int64 {
	if len(b.times) == 0 {
		return b.NowMs
	}
	return b.times[min(row, len(b.times)-1)]
}

// weightOf returns the weight of rows [from, to), or the largest uint64 if it is more.
func (b *Batch) weightOf(from, to int) uint64 {
	if len(b.weights) == 0 {
		return uint64(to - from)
	}
	var total uint64
	for _, weight := range b.weights[from:to] {
		total = saturatingAdd(total, weight)
	}
	return total
}

func saturatingAdd(a, b uint64) uint64 {
	if sum, carry := bits.Add64(a, b, 0); carry == 0 {
		return sum
	}
	return math.MaxUint64
}
