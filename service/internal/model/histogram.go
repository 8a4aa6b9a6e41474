package model

import (
	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/quantile"
	"github.com/summaryd/summaryd/summaries/stats"
)

// Bucketer adds the cells of a kind that answers quantiles to histograms of one schema.
type Bucketer struct {
	schema   int32
	rebinner *quantile.Rebinner[windows.Key]
	// scratch holds the buckets of one sketch or run.
	scratch windows.Histogram
}

// NewBucketer returns a Bucketer for a schema.
func NewBucketer(schema int32) *Bucketer {
	keyOf := func(value float64) windows.Key { return windows.KeyOf(value, schema) }
	return &Bucketer{schema: schema, rebinner: quantile.NewRebinner(keyOf)}
}

// Add adds a cell's values to a histogram.
func (b *Bucketer) Add(to *windows.Histogram, cell Cell) (err error) {
	var totals stats.Sketch
	switch sketch := cell.Sketch.(type) {
	case *exact.Sketch:
		totals = sketch.Stats()
		for _, run := range sketch.Runs() {
			for _, value := range run {
				b.count(windows.KeyOf(value, b.schema), 1)
			}
			b.flush(to)
		}
	case *quantile.Sketch:
		totals = sketch.Stats()
		b.rebinner.Rebin(sketch, b.count)
	default:
		totals, err = b.rebinner.RebinBinary(cell.Encoded, b.count)
	}
	b.flush(to)
	figures, _ := totals.Figures()
	to.Sum += figures.Sum
	return err
}

func (b *Bucketer) count(key windows.Key, weight uint64) { b.scratch.Append(key, float64(weight)) }

func (b *Bucketer) flush(to *windows.Histogram) {
	to.Add(&b.scratch)
	b.scratch.Keys, b.scratch.Counts = b.scratch.Keys[:0], b.scratch.Counts[:0]
}
