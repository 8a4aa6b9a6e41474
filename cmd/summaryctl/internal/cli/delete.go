package cli

import (
	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func init() { register(newDeleteCommand) }

func newDeleteCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "delete NAME",
		Short: "Remove a summary and its data",
		Long: `Remove a summary and its data from this node, for good. Its snapshots, and what other
nodes have merged from it, stay as they are.`,
		Example: "  summaryctl delete urls",
		Args:    arguments("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			client, err := a.connectExisting()
			if err != nil {
				return err
			}
			reply, err := client.DeleteSummary(command.Context(), &summaryv1.DeleteSummaryRequest{Name: args[0]})
			if err != nil {
				return err
			}
			a.notef("Deleted %s.", args[0])
			return a.print(reply)
		},
	}
}
