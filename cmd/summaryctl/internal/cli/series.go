package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/question"
)

func newSeriesCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "series NAME",
		Short: "Show a figure for each interval, and how fast it changes",
		Long: `Show a figure for each interval of a summary with buckets or bins, and how fast it changes.

A metric is count, sum, min, max, mean, last, median, distinct or a percentile such as p99.9,
as the kind allows, or a ratio such as count/distinct. An interval with no rows is a gap, but
its count is 0. A value invented for a gap is marked filled, and a derivative that used one
estimated. A range is widened to whole intervals. One that is not over, has partly expired, or
in which the data starts or ends is marked partial.`,
		Example: `  summaryctl series latency --interval 1h --metric count,p99 --by region
  summaryctl series sales --interval month --zone Europe/Berlin --metric sum --derivative 1
  summaryctl series level --derivative 1 --per 1h --gaps interpolate --plot level.svg
  summaryctl series sent --counter --per 1s --last 1h`,
	}
	flags := a.addQuestionFlags(command, question.Series|question.Selection)
	plot := addPlotFlag(command, "the series")
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		reply, err := client.QuerySeries(ctx, q.Series)
		if err != nil {
			return err
		}
		if err := plot.draw(func(zone *time.Location) (*chart.Chart, error) {
			return chart.Series(q.Series.Name, q.Series, reply, zone), nil
		}); err != nil {
			return err
		}
		a.warnPartial("answer", reply.GetUnreachable())
		if !slices.ContainsFunc(reply.GetSeries(), func(s *summaryv1.Series) bool { return len(s.GetPoints()) > 0 }) {
			a.notef("No rows match.")
		}
		return a.print(reply, render.Series(q.Series, reply))
	})
	return command
}
