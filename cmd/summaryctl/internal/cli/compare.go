package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/compare"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/rows"
)

func newCompareCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "compare [FILE]",
		Short: "Score cms, spacesaving and hybrid against exact counts, at equal memory",
		Long: `Score cms, spacesaving and hybrid against exact counts, at equal memory, with no server.

The items come from FILE, which is read as update reads it and may be - for standard input.
With no FILE there are three generated streams: uniform, Zipf, and Zipf with drifting leaders.
Each is sketched whole, and again in consecutive shards that are then merged.

RECALL is the share of the true top items that a kind lists. ERROR and WIDTH are the mean error
of their estimates and the mean distance from LOW to HIGH, as shares of their true counts.
OPTIONS are the flags that give a summary the same sketch.`,
		Example: `  summaryctl compare --plot kinds.svg
  summaryctl compare --memory 32KiB --skew 1.3 --shards 64
  summaryctl compare access.log --item target --top 20 --memory 32KiB`,
	}
	f := addCompareFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := f.check(len(args) > 0); err != nil {
			return err
		}
		streams, about := f.shape.Streams, fmt.Sprintf("%s rows over %s keys · skew %v", printable.Count(f.shape.Rows), printable.Count(f.shape.Keys), f.shape.Skew)
		if len(args) > 0 {
			stream, err := a.readStream(command.Context(), args[0], f.rows)
			if err != nil {
				return err
			}
			streams, about = slices.Values([]*compare.Stream{stream}), printable.Count(len(stream.Items))+" rows"
		}
		var results []compare.Result
		for stream := range streams {
			a.notef("Comparing on %s...", stream.Name)
			more, err := compare.Run(command.Context(), stream, f.options)
			if err != nil {
				return err
			}
			results = append(results, more...)
		}
		about = fmt.Sprintf("Top %d in %s · %s", f.options.Top, f.memory, about)
		if err := f.plot.draw(func(*time.Location) (*chart.Chart, error) { return compare.Chart(results, about), nil }); err != nil {
			return err
		}
		return a.printFields(map[string]any{"results": results}, render.Comparison(results))
	}
	return command
}

// readStream reads the items of a file into memory.
func (a *app) readStream(ctx context.Context, path string, flags *inputFlags) (*compare.Stream, error) {
	plan, err := flags.plan(&summaryv1.Spec{Kind: &summaryv1.Spec_Hybrid{}})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream := &compare.Stream{Name: inputTitle([]string{path})}
	var result load.Result
	var refused error
	err = a.readBatches(ctx, path, plan, func(batch *rows.Batch) {
		result.Skipped.Add(batch.Skipped)
		result.Doubts.Add(batch.Doubts)
		if refused == nil {
			if refused = stream.Append(batch.Encoded); refused != nil {
				stop()
			}
		}
	})
	if refused != nil {
		return nil, refused
	}
	if err := a.reportLoad(result, err); err != nil {
		return nil, err
	}
	if len(stream.Items) == 0 {
		return nil, fmt.Errorf("%s has no items to count", inputName(path))
	}
	return stream, nil
}
