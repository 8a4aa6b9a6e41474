package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

// askFlags are the flags that say what a query asks of the selected cells.
type askFlags struct {
	all       *pflag.FlagSet
	quantiles []string
	top       uint32
	countOf   []string
	interval  intervalFlag
}

// addAskFlags gives a command the ASK flags.
func addAskFlags(command *cobra.Command) *askFlags {
	f := &askFlags{all: pflag.NewFlagSet("ask", pflag.ContinueOnError)}
	f.all.SortFlags = false
	f.all.StringSliceVar(&f.quantiles, "quantiles", nil, "report the quantiles in `LIST`, each from 0 to 1 (default 0.5,0.9,0.99)")
	f.all.Uint32Var(&f.top, "top", 0, "list the `N` most frequent items (default 10)")
	f.all.StringArrayVar(&f.countOf, "count-of", nil, "report the count of `ITEM`, listed or not (repeatable)")
	f.interval.addTo(f.all, "give an answer for each `I`")
	command.Flags().SortFlags = false
	command.Flags().AddFlagSet(f.all)
	return f
}

// given returns the names of the ASK flags on the command line, without their dashes.
func (f *askFlags) given() []string { return givenFlags(f.all) }

// build returns the query of the named summary, over the cells that the SELECT flags pick.
func (f *askFlags) build(name string, cells *selectFlags) (*summaryv1.QueryRequest, error) {
	selection, err := cells.build()
	if err != nil {
		return nil, err
	}
	request := &summaryv1.QueryRequest{Name: name, Selection: selection, CountOf: f.countOf}
	if f.all.Changed("top") {
		request.Top = &f.top
	}
	if f.all.Changed("interval") {
		request.Interval = f.interval.Interval(cells.zoneName())
	}
	request.Quantiles, err = parseQuantiles(f.quantiles)
	return request, err
}

func parseQuantiles(texts []string) ([]float64, error) {
	quantiles, err := notation.Quantiles(texts)
	if err != nil {
		return nil, usagef("--quantiles: %w", err)
	}
	return quantiles, nil
}
