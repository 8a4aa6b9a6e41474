package promapi

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"

	"github.com/summaryd/summaryd/internal/windows"
)

// About how much memory each of these takes, until the engine reads it.
const (
	windowBytes = 96
	sampleBytes = 24
)

// point says that a window's value, times scale, is the sample at a time.
type point struct {
	ms     int64
	window int
	scale  float64
}

// series is one for the engine to read.
type series struct {
	labels  labels.Labels
	samples []sample
	// isHistogram makes each sample its histogram times its value.
	isHistogram bool
	schema      int32
	hint        histogram.CounterResetHint
}

type sample struct {
	ms    int64
	value float64
	// histogram is nil if it is empty.
	histogram *windows.Histogram
}

// newSeries returns a group's samples. Where it has no value a counter has not grown, and any other series has a gap.
func newSeries(set labels.Labels, group windows.Group, points []point, isCounter bool) *series {
	s := &series{labels: set, samples: make([]sample, 0, len(points)), isHistogram: group.Histograms != nil}
	for _, p := range points {
		switch {
		case s.isHistogram:
			s.samples = append(s.samples, sample{p.ms, p.scale, group.Histograms[p.window]})
		case !math.IsNaN(group.Values[p.window]):
			s.samples = append(s.samples, sample{ms: p.ms, value: p.scale * group.Values[p.window]})
		case isCounter:
			s.samples = append(s.samples, sample{ms: p.ms})
		}
	}
	return s
}

// add gives the selector a series, unless it has no samples.
func (s *selector) add(c *call, added *series) error {
	if len(added.samples) == 0 {
		return nil
	}
	added.schema, added.hint = s.schema, s.hint
	s.node.Series = append(s.node.Series, added)
	return c.reader.Reserve(seriesBytes + int(added.labels.ByteSize()) + sampleBytes*cap(added.samples))
}

func (s *series) Labels() labels.Labels { return s.labels }

func (s *series) Iterator(chunkenc.Iterator) chunkenc.Iterator {
	return storage.NewListSeriesIterator(&cursor{series: s})
}

// cursor is both the list of a series's samples and the one that was last got, so that getting one allocates nothing.
type cursor struct {
	*series
	sample
}

func (c *cursor) Len() int { return len(c.samples) }

func (c *cursor) Get(i int) chunks.Sample {
	c.sample = c.samples[i]
	return c
}

func (c *cursor) Copy() chunks.Sample { return new(*c) }

func (c *cursor) T() int64 { return c.ms }

func (*cursor) ST() int64 { return 0 }

func (c *cursor) F() float64 { return c.value }

func (*cursor) H() *histogram.Histogram { return nil }

func (c *cursor) Type() chunkenc.ValueType {
	if c.isHistogram {
		return chunkenc.ValFloatHistogram
	}
	return chunkenc.ValFloat
}

func (c *cursor) FH() *histogram.FloatHistogram {
	h := &histogram.FloatHistogram{Schema: c.schema, CounterResetHint: c.hint}
	if c.histogram != nil {
		setBuckets(h, c.histogram, c.value)
	}
	return h
}

func setBuckets(to *histogram.FloatHistogram, from *windows.Histogram, scale float64) {
	for _, count := range from.Counts {
		to.Count += count
	}
	to.Count *= scale
	to.Sum = from.Sum * scale
	positive, hasZero := slices.BinarySearch(from.Keys, 0)
	if positive > 0 {
		// Prometheus lists negative buckets by their size too.
		keys, counts := slices.Clone(from.Keys[:positive]), slices.Clone(from.Counts[:positive])
		slices.Reverse(keys)
		slices.Reverse(counts)
		to.NegativeSpans, to.NegativeBuckets = spansOf(keys), scaled(counts, scale)
	}
	if hasZero {
		to.ZeroCount = from.Counts[positive] * scale
		positive++
	}
	to.PositiveSpans, to.PositiveBuckets = spansOf(from.Keys[positive:]), scaled(from.Counts[positive:], scale)
}

// spansOf takes keys whose indexes rise.
func spansOf(keys []windows.Key) []histogram.Span {
	spans := make([]histogram.Span, 0, len(keys))
	var next int32
	for _, key := range keys {
		if gap := key.Index() - next; gap != 0 || len(spans) == 0 {
			spans = append(spans, histogram.Span{Offset: gap})
		}
		spans[len(spans)-1].Length++
		next = key.Index() + 1
	}
	return spans
}

func scaled(counts []float64, scale float64) []float64 {
	buckets := make([]float64, len(counts))
	for i, count := range counts {
		buckets[i] = count * scale
	}
	return buckets
}
