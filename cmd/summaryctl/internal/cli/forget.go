package cli

import (
	"context"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newForgetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget NAME ORIGIN...",
		Short: "Drop the rows that were merged in from some origins",
		Long: `Drop the rows that were merged into a summary from some origins. 'summaryctl describe NAME'
lists them. A merge brings an origin's rows back, and so does a node that still syncs it.`,
		Example: "  summaryctl forget urls 5f0c6e1d9a8b4c7e2d3f1a0b9c8d7e6f",
		RunE: a.connected(func(ctx context.Context, client *connection, args []string) error {
			name, origins := args[0], args[1:]
			reply, err := client.ForgetOrigin(ctx, &summaryv1.ForgetOriginRequest{Name: name, Origins: origins})
			if err != nil {
				return err
			}
			for _, origin := range origins {
				a.notef("Dropped origin %s from %s.", origin, name)
			}
			return a.print(reply)
		}),
	}
}
