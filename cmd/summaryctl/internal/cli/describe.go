package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newDescribeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a summary's spec, size and origins",
		Long: `Show a summary's spec, size and origins, over the server and its peers. Peers that do not
answer are left out, and named on standard error.

An origin is one place where rows were written: this summary itself (OWN), a peer's, or one
whose snapshot was merged in.`,
		Example: `  summaryctl describe urls
  summaryctl describe urls --local`,
	}
	a.addNodeFlags(command.Flags())
	command.RunE = a.connected(func(ctx context.Context, client *connection, args []string) error {
		reply, err := client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: args[0], Cluster: a.cluster})
		if err != nil {
			return err
		}
		a.warnPartial("description", reply.GetUnreachable())
		return a.print(reply, render.Description(reply.GetSummary())...)
	})
	return command
}
