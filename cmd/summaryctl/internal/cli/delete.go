package cli

import (
	"context"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

func newDeleteCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "delete NAME",
		Short: "Remove a summary and its data",
		Long: `Remove a summary and its data from this node, for good. Its snapshots, and what other
nodes hold of it, stay as they are. Reads count the peers' rows until it is deleted there too.`,
		Example: "  summaryctl delete urls",
		RunE: a.connected(func(ctx context.Context, client *connection, args []string) error {
			reply, err := client.DeleteSummary(ctx, &summaryv1.DeleteSummaryRequest{Name: args[0]})
			if err != nil {
				return err
			}
			a.notef("Deleted %s.", args[0])
			// The deletion stands whatever the peers say.
			rest, _ := client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: args[0], Cluster: true})
			if rest.GetNodesKnown() > 1 {
				a.notef("Peers still have it, with %s that reads will count. Delete it on each, with --addr.", printable.Plural(rest.GetSummary().GetCount(), "row"))
			}
			return a.print(reply)
		}),
	}
}
