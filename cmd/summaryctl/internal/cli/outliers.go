package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/question"
)

func newOutliersCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "outliers NAME",
		Short: "Find the windows of time in which a label set was unlike itself",
		Long: `Find the windows that break a rule, in any summary with time buckets. The kind outlier has
its own rule; any other needs at least --window.

Each label set is judged apart, unless --by names fewer labels. A row of the table is an
episode: windows that overlap or touch, with the figures of the one furthest from its
baseline. --json lists every window too. --from and --to pick windows by their start.
--last asks about now: it picks the windows that overlap it, and judges them up to the clock.

A rule flag replaces that part of the summary's rule for this question, so the defaults below
hold only where the summary has nothing else. Lengths must be multiples of its bucket width.`,
		Example: `  summaryctl update hits access.log --kind outlier --label client --window 1h --slide 5m
  summaryctl outliers hits --ratio 10 --plot hits.png
  summaryctl outliers hits --baseline ago:7d --direction down --min-count 0
  summaryctl outliers hits --last 5m --exit-code
  summaryctl outliers latency --window 10m --slide 1m --baseline trailing:1h --by path --last 5m`,
	}
	flags := a.addQuestionFlags(command, question.Outliers|question.Selection)
	exitCode := command.Flags().Bool("exit-code", false, "exit with status 3 if there are any outliers, and 1 if no window could be judged")
	plot := addPlotFlag(command, "the episodes, on the series of the measure,")
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		request := q.Outliers
		request.EpisodesOnly = !a.json
		reply, err := client.QueryOutliers(ctx, request)
		if err != nil {
			return err
		}
		if err := a.checkFilters(ctx, client, request.Name, withoutRange(q.Selection), reply.GetStart() != nil); err != nil {
			return err
		}
		source := func(series *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
			return client.QuerySeries(ctx, series)
		}
		if err := plot.draw(func(zone *time.Location) (*chart.Chart, error) { return chart.Outliers(request, reply, source, zone) }); err != nil {
			return err
		}
		if *exitCode {
			a.exitStatus = outliersStatus(reply)
		}
		a.warnPartial("answer", reply.GetUnreachable())
		a.notef("%s", render.Verdict(reply))
		return a.print(reply, render.Episodes(reply))
	})
	return command
}

func outliersStatus(reply *summaryv1.QueryOutliersResponse) int {
	switch {
	case len(reply.GetEpisodes()) > 0:
		return exitOutliers
	case reply.GetStart() == nil:
		return exitFailure
	default:
		return 0
	}
}
