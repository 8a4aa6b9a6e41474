package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

func newLabelsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "labels NAME LABEL",
		Short: "List the values of a label, the heaviest first",
		Long: `List the values that a label has, by the total weight of their rows.

The list covers the server's peers too, unless --local. 'summaryctl describe' names the labels.`,
		Example: `  summaryctl labels latency route
  summaryctl labels latency route --search cart --last 1h
  summaryctl labels latency client --where status=500 --limit 5`,
	}
	flags := a.addQuestionFlags(command, question.Labels|question.Cells|question.Nodes)
	command.RunE = a.ask(flags, func(ctx context.Context, client *connection, q *question.Question) error {
		q.Labels.Label = command.Flags().Arg(1)
		reply, err := client.ListLabelValues(ctx, q.Labels)
		if err != nil {
			return err
		}
		if err := a.checkFilters(ctx, client, q.Labels.Name, q.Selection, reply.GetTotal() > 0); err != nil {
			return err
		}
		a.warnPartial("list", reply.GetUnreachable())
		if listed := len(reply.GetValues()); listed == 0 {
			a.notef("No rows match.")
		} else if listed < int(reply.GetTotal()) {
			a.notef("These are %d of %s values; for more, raise --limit.", listed, printable.Count(int(reply.GetTotal())))
		}
		return a.print(reply, render.LabelValues(q.Labels.Label, reply))
	})
	return command
}
