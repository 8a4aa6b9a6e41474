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

A metric is count, sum, min, max, mean, last, median, distinct, rate, a percentile such as
p99.9 or a share such as below:300, as the kind allows, or a ratio such as count/distinct.
An interval with no rows is a gap, but its count is 0. A value invented for a gap is marked
filled, and a derivative that used one estimated. A range is widened to whole intervals. One
that is not over, has partly expired, or in which the data starts or ends is marked partial.`,
		Example: `  summaryctl series latency --interval 1h --metric count,p99 --by region
  summaryctl series latency --metric below:300 --by path --sort p99 --limit 5 --others
  summaryctl series sales --interval month --zone Europe/Berlin --metric sum --derivative 1
  summaryctl series level --derivative 1 --per 1h --gaps interpolate --plot level.svg
  summaryctl series sent --counter --per 1s --last 1h`,
	}
	flags := a.addQuestionFlags(command, question.Series|question.Selection)
	plot := addPlotFlag(command, "the series")
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		reply, err := a.series(ctx, client, q, plot, q.Series.Name)
		if err != nil {
			return err
		}
		return a.print(reply, render.Series(q.Series, reply))
	})
	return command
}

// series asks for series, checks their filters, and draws them under a title if that was asked.
func (a *app) series(ctx context.Context, client summaryv1.SummaryServiceClient, q *question.Question, plot *plotFlag, title string) (*summaryv1.QuerySeriesResponse, error) {
	reply, err := client.QuerySeries(ctx, q.Series)
	if err != nil {
		return nil, err
	}
	anyPoint := func(is func(*summaryv1.Point) bool) bool {
		return slices.ContainsFunc(reply.GetSeries(), func(s *summaryv1.Series) bool { return slices.ContainsFunc(s.GetPoints(), is) })
	}
	if err := a.checkFilters(ctx, client, q.Series.Name, q.Selection, anyPoint(func(p *summaryv1.Point) bool { return p.GetValue() != 0 })); err != nil {
		return nil, err
	}
	a.warnPartial("answer", reply.GetUnreachable())
	if !anyPoint(func(*summaryv1.Point) bool { return true }) {
		a.notef("No rows match.")
	}
	a.noteLimit(q.Series.GetLimit(), reply.GetGroups())
	return reply, plot.draw(func(zone *time.Location) (*chart.Chart, error) {
		return chart.Series(title, q.Series, reply, zone), nil
	})
}
