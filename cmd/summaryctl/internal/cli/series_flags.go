package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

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
		Name: name, Selection: selection, Interval: f.interval.Interval(f.cells.zoneName()), Derivative: f.order, Counter: f.counter,
	}
	for _, text := range f.metrics {
		metric, err := notation.Metric(text)
		if err != nil {
			return nil, usagef("--metric %q: %w", text, err)
		}
		request.Metrics = append(request.Metrics, metric)
	}
	if f.all.Changed("gaps") {
		if request.Gaps, err = notation.Gaps(f.gaps); err != nil {
			return nil, usagef("--gaps %q: %w", f.gaps, err)
		}
	}
	f.per.SetPer(request)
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
