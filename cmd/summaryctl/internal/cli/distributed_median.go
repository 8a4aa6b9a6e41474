package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

func newDistributedMedianCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "distributed-median NAME",
		Short: "Find the exact median, or any quantiles, over all nodes",
		Long: `Find the exact median, or any quantiles, of a summary of kind exact over the server and
its peers. The nodes send only counts and samples, and a row held by several counts once.

With --json, low and high are the two values that a quantile lies between. A peer that does
not answer fails the command, unless --allow-partial is given.`,
		Example: `  summaryctl distributed-median latency
  summaryctl distributed-median latency --quantiles 0.5,0.99 --by region --last 1h`,
	}
	flags := a.addQuestionFlags(command, question.Median|question.Selection)
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		request := &summaryv1.DistributedMedianRequest{Name: q.Query.Name, Selection: q.Selection, Quantiles: q.Query.Quantiles, Local: !q.Selection.Cluster}
		reply, err := client.DistributedMedian(ctx, request)
		if err != nil {
			return err
		}
		if err := a.checkFilters(ctx, client, request.Name, q.Selection, hasRows(reply.GetResults())); err != nil {
			return err
		}
		a.notef("Took %s and %s.", printable.Plural(uint64(reply.GetRounds()), "round"), render.Bytes(reply.GetBytesReceived()))
		answer := &summaryv1.QueryResponse{Results: reply.GetResults(), Unreachable: reply.GetUnreachable()}
		return a.print(reply, a.answerTables(q.Query, answer)...)
	})
	return command
}
