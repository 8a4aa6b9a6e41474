package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/internal/question"
)

func newQueryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "query NAME",
		Short: "Ask a summary for its quantiles, top items or figures",
		Long: `Ask a summary for its quantiles, top items or figures, as its kind allows.

The truth lies from LOW to HIGH. An item is CERTAIN when no item left off the list can
outweigh it. A range is widened to whole buckets, or refused if it is too short for that;
START and END give what it covers.
With --interval there is an answer for each hour, day or other stretch of the range.
The answer covers the server's peers too, unless --local, and counts no row twice.`,
		Example: `  summaryctl query urls --top 3
  summaryctl query urls --count-of /login
  summaryctl query latency --quantiles 0.5,0.99 --by path --where status=200 --last 1h
  summaryctl query urls --top 3 --interval day --zone Europe/Berlin
  summaryctl query latency --by path --plot latency.svg
  summaryctl query urls --allow-partial`,
	}
	flags := a.addQuestionFlags(command, question.Query|question.Selection)
	plot := addPlotFlag(command, "the answer")
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		answer, err := plot.query(ctx, client, q.Query.Name, q.Query)
		if err != nil {
			return err
		}
		return a.print(answer, a.answerTables(q.Query, answer)...)
	})
	return command
}
