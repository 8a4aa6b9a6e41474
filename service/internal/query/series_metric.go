package query

import (
	"math"
	"slices"
	"strconv"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// reading takes one number from a result. It is NaN where the result has none.
type reading func(*summaryv1.Result) float64

// metric is a figure or a ratio that a kind can give.
type metric struct {
	name   string
	read   reading
	growth growth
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
	countMetric = metric{"count", func(r *summaryv1.Result) float64 { return float64(r.GetCount()) }, proportional}

	statsMetrics = map[summaryv1.Statistic]metric{
		summaryv1.Statistic_STATISTIC_SUM:  {"sum", fromStats((*summaryv1.Stats).GetSum), proportional},
		summaryv1.Statistic_STATISTIC_MIN:  {"min", fromStats((*summaryv1.Stats).GetMin), steady},
		summaryv1.Statistic_STATISTIC_MAX:  {"max", fromStats((*summaryv1.Stats).GetMax), steady},
		summaryv1.Statistic_STATISTIC_MEAN: meanMetric,
		summaryv1.Statistic_STATISTIC_LAST: lastMetric,
	}
	meanMetric = metric{"mean", fromStats((*summaryv1.Stats).GetMean), steady}
	lastMetric = metric{"last", fromStats((*summaryv1.Stats).GetLast), steady}

	medianMetric = metric{"median", func(r *summaryv1.Result) float64 {
		return orGap(r.GetMedian().GetEstimate(), r.GetMedian() != nil)
	}, steady}
	distinctMetric = metric{"distinct", func(r *summaryv1.Result) float64 {
		return orGap(float64(r.GetDistinct().GetEstimate()), r.GetCount() > 0)
	}, uneven}
)

func orGap(value float64, present bool) float64 {
	if present {
		return value
	}
	return math.NaN()
}

func fromStats(get func(*summaryv1.Stats) float64) reading {
	return func(r *summaryv1.Result) float64 { return orGap(get(r.GetStats()), r.GetStats() != nil) }
}

// newMetric checks a metric against a kind, and adds the quantiles that it reads to ask.
func newMetric(kind *model.Kind, given *summaryv1.Metric, ask *model.Ask) (metric, error) {
	top, err := newFigure(kind, given.GetFigure(), ask)
	if err != nil || given.GetOver() == nil {
		return top, err
	}
	bottom, err := newFigure(kind, given.GetOver(), ask)
	return metric{top.name + "/" + bottom.name, func(r *summaryv1.Result) float64 {
		// A denominator so near 0 that the ratio overflows is a gap, as 0 is.
		ratio := top.read(r) / bottom.read(r)
		return orGap(ratio, !math.IsInf(ratio, 0))
	}, top.growth.over(bottom.growth)}, err
}

func newFigure(kind *model.Kind, given *summaryv1.Figure, ask *model.Ask) (metric, error) {
	statistic, q := given.GetStatistic(), given.GetQuantile()
	ofStats, isOfStats := statsMetrics[statistic]
	isMedian, isQuantile := statistic == summaryv1.Statistic_STATISTIC_MEDIAN, statistic == summaryv1.Statistic_STATISTIC_QUANTILE
	switch {
	case q != 0 && !isQuantile:
		return metric{}, invalid("%v takes no quantile; use STATISTIC_QUANTILE", statistic)
	case statistic == summaryv1.Statistic_STATISTIC_COUNT:
		return countMetric, nil
	case isOfStats && kind.Has(model.AnswersStats):
		return ofStats, nil
	case isMedian && kind.Has(model.AnswersMedian):
		return medianMetric, nil
	case isMedian && kind.Has(model.AnswersQuantiles):
		return metric{"median", fromQuantiles(0.5, ask), steady}, nil
	case isQuantile && kind.Has(model.AnswersQuantiles):
		return metric{percentileName(q), fromQuantiles(q, ask), steady}, checkQuantile(q)
	case statistic == summaryv1.Statistic_STATISTIC_DISTINCT && kind.Has(model.AnswersDistinct):
		return distinctMetric, nil
	default:
		name := strings.ToLower(strings.TrimPrefix(statistic.String(), "STATISTIC_"))
		return metric{}, invalid("kind %s has no metric %q; it has %s", kind.Name, name, metricsOf(kind))
	}
}

func fromQuantiles(q float64, ask *model.Ask) reading {
	place := slices.Index(ask.Quantiles, q)
	if place < 0 {
		place, ask.Quantiles = len(ask.Quantiles), append(ask.Quantiles, q)
	}
	return func(r *summaryv1.Result) float64 {
		if place >= len(r.GetQuantiles()) {
			return math.NaN()
		}
		return r.GetQuantiles()[place].GetValue()
	}
}

// percentileName writes 0.999 as p99.9. Fifteen digits hide the rounding of the product.
func percentileName(q float64) string { return "p" + strconv.FormatFloat(math.Abs(q)*100, 'g', 15, 64) }

func metricsOf(kind *model.Kind) string {
	names := "count"
	if kind.Has(model.AnswersStats) {
		names += ", sum, min, max, mean, last"
	}
	if kind.Has(model.AnswersMedian | model.AnswersQuantiles) {
		names += ", median"
	}
	if kind.Has(model.AnswersQuantiles) {
		names += ", and percentiles such as p99"
	}
	if kind.Has(model.AnswersDistinct) {
		names += ", distinct"
	}
	return names
}
