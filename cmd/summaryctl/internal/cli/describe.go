package cli

import (
	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func init() { register(newDescribeCommand) }

func newDescribeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a summary's spec, size and origins",
		Long: `Show a summary's spec, size and origins.

An origin is one place where rows were written: this summary itself (OWN), or one whose
snapshot was merged in.`,
		Example: "  summaryctl describe urls",
		Args:    arguments("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			client, err := a.connectExisting()
			if err != nil {
				return err
			}
			reply, err := client.GetSummary(command.Context(), &summaryv1.GetSummaryRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return a.print(reply, render.Description(reply.GetSummary())...)
		},
	}
}
