package cli

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var percentile = regexp.MustCompile(`^[pP](\d+(?:\.\d+)?)$`)

// seriesFlags are the flags of series.
type seriesFlags struct {
	all      *pflag.FlagSet
	cells    *selectFlags
	interval intervalFlag
	metrics  []string
	order    uint32
	per      lengthFlag
	gaps     string
	counter  bool
}

func addSeriesFlags(command *cobra.Command) *seriesFlags {
	f := &seriesFlags{all: command.Flags()}
	f.interval.addTo(f.all, "give a point for each `I`")
	f.all.StringSliceVar(&f.metrics, "metric", nil, "report the metrics in `LIST` (default count; with --derivative, mean where there are values)")
	f.all.Uint32Var(&f.order, "derivative", 0, "take each value less the one before, `N` times over")
	f.all.Var(&f.per, "per", "make each step a rate in this unit, such as 1s or, with bins, a number")
	f.all.StringVar(&f.gaps, "gaps", "skip", "fill gaps by `POLICY`: skip, zero, interpolate or previous")
	f.all.BoolVar(&f.counter, "counter", false, "report the steps of the last value, read as a counter that may be reset")
	f.cells = addSelectFlags(command)
	return f
}

func (f *seriesFlags) build(name string) (*summaryv1.QuerySeriesRequest, error) {
	selection, err := f.cells.build()
	if err != nil {
		return nil, err
	}
	request := &summaryv1.QuerySeriesRequest{
		Name: name, Selection: selection, Interval: f.interval.build(f.cells.zoneName()), Derivative: f.order, Counter: f.counter,
	}
	for _, text := range f.metrics {
		metric, err := parseMetric(text)
		if err != nil {
			return nil, err
		}
		request.Metrics = append(request.Metrics, metric)
	}
	if f.all.Changed("gaps") {
		if request.Gaps = enumNamed[summaryv1.Gaps](summaryv1.Gaps_value, "GAPS_", f.gaps); request.Gaps == 0 {
			return nil, usagef("--gaps %q: use skip, zero, interpolate or previous", f.gaps)
		}
	}
	if f.per.duration != nil {
		request.PerUnit = &summaryv1.QuerySeriesRequest_Per{Per: f.per.duration}
	} else if f.per.number != 0 {
		request.PerUnit = &summaryv1.QuerySeriesRequest_PerBin{PerBin: f.per.number}
	}
	return request, f.checkTogether()
}

func (f *seriesFlags) checkTogether() error {
	switch {
	case f.counter && f.all.Changed("gaps"):
		return usagef("--counter steps across gaps, so it takes no --gaps")
	case f.all.Changed("per") && !f.counter && f.order == 0:
		return usagef("--per is the unit of a derivative, so it needs --derivative or --counter")
	default:
		return nil
	}
}

func parseMetric(text string) (*summaryv1.Metric, error) {
	top, bottom, isRatio := strings.Cut(text, "/")
	metric := &summaryv1.Metric{Figure: parseFigure(top), Over: parseFigure(bottom)}
	if metric.Figure == nil || isRatio && metric.Over == nil {
		return nil, usagef("--metric %q: use count, sum, min, max, mean, last, median, distinct, "+
			"a percentile from p0 to p100, or a ratio of two such as count/distinct", text)
	}
	return metric, nil
}

// parseFigure returns nil for text that names no figure.
func parseFigure(text string) *summaryv1.Figure {
	text = strings.TrimSpace(text)
	if match := percentile.FindStringSubmatch(text); match != nil {
		// The point is moved in the text, since 99.9 / 100 is not 0.999.
		if q, err := strconv.ParseFloat(match[1]+"e-2", 64); err == nil && q <= 1 {
			return &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_QUANTILE, Quantile: q}
		}
	}
	statistic := enumNamed[summaryv1.Statistic](summaryv1.Statistic_value, "STATISTIC_", text)
	if statistic == 0 || statistic == summaryv1.Statistic_STATISTIC_QUANTILE {
		return nil
	}
	return &summaryv1.Figure{Statistic: statistic}
}
