package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/chart"
	"github.com/summaryd/summaryd/internal/question"
)

func newQueryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "query NAME",
		Short: "Ask a summary for its quantiles, top items or figures",
		Long: `Ask a summary for its quantiles, top items or figures, as its kind allows.

Quantiles are rounded to what their bounds support; --json and --csv have all digits and
the bounds. The truth lies from LOW to HIGH. An item is CERTAIN when no item left off the list
can outweigh it. A range is widened to whole buckets, or refused if it is too short for that;
START and END give what it covers.
With --interval there is an answer for each hour, day or other stretch of the range.
The answer covers the server's peers too, unless --local, and counts no row twice.`,
		Example: `  summaryctl query urls --top 3
  summaryctl query urls --count-of /login
  summaryctl query latency --quantiles 0.5,0.99 --by path --where status=200 --last 1h
  summaryctl query latency --by path --sort p99 --limit 10 --last 15m
  summaryctl query latency --by path --last 1h --versus 1d --sort change:p99 --limit 10
  summaryctl query latency --below 300 --last 30d
  summaryctl query urls --top 3 --interval day --zone Europe/Berlin
  summaryctl query latency --by path --plot latency.svg
  summaryctl query urls --allow-partial`,
	}
	flags := a.addQuestionFlags(command, question.Query|question.Selection)
	plot := addPlotFlag(command, "the answer")
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		answer, err := a.query(ctx, client, q, plot, q.Query.Name)
		if err != nil {
			return err
		}
		return a.print(answer, a.answerTables(q.Query, answer)...)
	})
	return command
}

// query asks a query, checks its filters, and draws its answer under a title if that was asked.
func (a *app) query(ctx context.Context, client summaryv1.SummaryServiceClient, q *question.Question, plot *plotFlag, title string) (*summaryv1.QueryResponse, error) {
	answer, err := client.Query(ctx, q.Query)
	if err != nil {
		return nil, err
	}
	if err := a.checkFilters(ctx, client, q.Query.Name, q.Selection, hasRows(answer.GetResults())); err != nil {
		return nil, err
	}
	return answer, plot.draw(func(zone *time.Location) (*chart.Chart, error) {
		drawn, err := chart.WithCurves(ctx, client, q.Query, answer)
		return chart.Answer(title, drawn, zone), err
	})
}

func hasRows(results []*summaryv1.Result) bool {
	return slices.ContainsFunc(results, func(r *summaryv1.Result) bool { return r.GetCount() > 0 || r.GetEarlier().GetCount() > 0 })
}
