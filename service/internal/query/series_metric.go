package query

import (
	"math"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/service/internal/model"
)

// sample is the answer for some rows, which is nil if there are none, and the time that they cover.
type sample struct {
	*summaryv1.Result
	seconds float64
}

// reading takes one number from a sample. It is NaN where the sample has none.
type reading func(sample) float64

// metric is a figure or a ratio that a kind can give.
type metric struct {
	name   string
	read   reading
	growth growth
	// amount marks a figure that is 0 for no rows, and weightOnly one that needs no sketch.
	amount, weightOnly bool
	quantile           bool
}

// growth is how a metric of steady rows changes as its interval fills.
type growth int

const (
	steady growth = iota
	// proportional is as a count or a sum.
	proportional
	// uneven is in some other way, as a distinct count.
	uneven
)

// over returns the growth of a ratio.
func (g growth) over(bottom growth) growth {
	if g == bottom && g != uneven {
		return steady
	}
	return uneven
}

var (
	countMetric = metric{name: "count", growth: proportional, amount: true, weightOnly: true, read: func(s sample) float64 {
		return float64(s.GetCount())
	}}
	rateMetric = metric{name: "rate", amount: true, weightOnly: true, read: func(s sample) float64 {
		return orGap(float64(s.GetCount())/s.seconds, s.seconds > 0)
	}}

	statsMetrics = map[summaryv1.Statistic]metric{
		summaryv1.Statistic_STATISTIC_SUM:  {name: "sum", read: fromStats((*summaryv1.Stats).GetSum), growth: proportional, amount: true},
		summaryv1.Statistic_STATISTIC_MIN:  {name: "min", read: fromStats((*summaryv1.Stats).GetMin)},
		summaryv1.Statistic_STATISTIC_MAX:  {name: "max", read: fromStats((*summaryv1.Stats).GetMax)},
		summaryv1.Statistic_STATISTIC_MEAN: meanMetric,
		summaryv1.Statistic_STATISTIC_LAST: lastMetric,
	}
	meanMetric = metric{name: "mean", read: fromStats((*summaryv1.Stats).GetMean)}
	lastMetric = metric{name: "last", read: fromStats((*summaryv1.Stats).GetLast)}

	medianMetric = metric{name: "median", read: func(s sample) float64 {
		return orGap(s.GetMedian().GetEstimate(), s.GetMedian() != nil)
	}}
	distinctMetric = metric{name: "distinct", growth: uneven, amount: true, read: func(s sample) float64 {
		return orGap(float64(s.GetDistinct().GetEstimate()), s.GetCount() > 0)
	}}
)

func orGap(value float64, present bool) float64 {
	if present {
		return value
	}
	return math.NaN()
}

func fromStats(get func(*summaryv1.Stats) float64) reading {
	return func(s sample) float64 { return orGap(get(s.GetStats()), s.GetStats() != nil) }
}

// newMetric checks a metric against a spec, and adds the quantiles and shares that it reads to ask.
func newMetric(spec *model.Spec, given *summaryv1.Metric, ask *model.Ask) (metric, error) {
	top, err := newFigure(spec, given.GetFigure(), ask)
	if err != nil || given.GetOver() == nil {
		return top, err
	}
	bottom, err := newFigure(spec, given.GetOver(), ask)
	return metric{name: top.name + "/" + bottom.name, growth: top.growth.over(bottom.growth), read: func(s sample) float64 {
		// A denominator so near 0 that the ratio overflows is a gap, as 0 is.
		ratio := top.read(s) / bottom.read(s)
		return orGap(ratio, !math.IsInf(ratio, 0))
	}}, err
}

func newFigure(spec *model.Spec, given *summaryv1.Figure, ask *model.Ask) (metric, error) {
	kind, statistic, q := spec.Kind, given.GetStatistic(), given.GetQuantile()
	ofStats, isOfStats := statsMetrics[statistic]
	isMedian, isQuantile := statistic == summaryv1.Statistic_STATISTIC_MEDIAN, statistic == summaryv1.Statistic_STATISTIC_QUANTILE
	isBelow, isRate := statistic == summaryv1.Statistic_STATISTIC_BELOW, statistic == summaryv1.Statistic_STATISTIC_RATE
	switch {
	case q != 0 && !isQuantile:
		return metric{}, invalid("%v takes no quantile; use STATISTIC_QUANTILE", statistic)
	case given.GetValue() != 0 && !isBelow:
		return metric{}, invalid("%v takes no value; use STATISTIC_BELOW", statistic)
	case statistic == summaryv1.Statistic_STATISTIC_COUNT:
		return countMetric, nil
	case isRate && spec.Grid.Timed():
		return rateMetric, nil
	case isRate:
		return metric{}, invalid("rate is rows a second, and the summary has no time buckets; use count")
	case isOfStats && kind.Has(model.AnswersStats):
		return ofStats, nil
	case isMedian && kind.Has(model.AnswersMedian):
		return medianMetric, nil
	case isMedian && kind.Has(model.AnswersQuantiles):
		return metric{name: "median", read: fromQuantiles(0.5, ask), quantile: true}, nil
	case isQuantile && kind.Has(model.AnswersQuantiles):
		return metric{name: notation.Percentile(q), read: fromQuantiles(q, ask), quantile: true}, checkQuantile(q)
	case isBelow && kind.Has(model.AnswersQuantiles):
		return metric{name: notation.Below(given.GetValue()), read: fromShares(given.GetValue(), ask)}, checkBelow(given.GetValue())
	case statistic == summaryv1.Statistic_STATISTIC_DISTINCT && kind.Has(model.AnswersDistinct):
		return distinctMetric, nil
	default:
		name := strings.ToLower(strings.TrimPrefix(statistic.String(), "STATISTIC_"))
		return metric{}, invalid("kind %s has no metric %q; it has %s", kind.Name, name, metricsOf(spec))
	}
}

func fromQuantiles(q float64, ask *model.Ask) reading {
	return fromList(&ask.Quantiles, q, sample.GetQuantiles, (*summaryv1.Quantile).GetValue)
}

func fromShares(value float64, ask *model.Ask) reading {
	return fromList(&ask.Below, value, sample.GetBelow, (*summaryv1.Share).GetShare)
}

// fromList adds a number to those that are asked, unless it is among them, and reads its answer.
func fromList[T any](asked *[]float64, number float64, list func(sample) []T, get func(T) float64) reading {
	place := slices.Index(*asked, number)
	if place < 0 {
		place = len(*asked)
		*asked = append(*asked, number)
	}
	return func(s sample) float64 {
		if place >= len(list(s)) {
			return math.NaN()
		}
		return get(list(s)[place])
	}
}

func metricsOf(spec *model.Spec) string {
	kind, names := spec.Kind, "count"
	if kind.Has(model.AnswersStats) {
		names += ", sum, min, max, mean, last"
	}
	if kind.Has(model.AnswersMedian | model.AnswersQuantiles) {
		names += ", median"
	}
	if kind.Has(model.AnswersDistinct) {
		names += ", distinct"
	}
	if spec.Grid.Timed() {
		names += ", rate"
	}
	if kind.Has(model.AnswersQuantiles) {
		names += ", shares such as below:300, and percentiles such as p99"
	}
	return names
}
