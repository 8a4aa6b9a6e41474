package cli

import (
	"context"

	"github.com/spf13/cobra"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newForgetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget NAME ORIGIN",
		Short: "Drop the rows that were merged in from one origin",
		Long: `Drop the rows that were merged into a summary from one origin. 'summaryctl describe NAME'
lists the origins. Merging a snapshot that holds the origin brings its rows back.`,
		Example: "  summaryctl forget urls 5f0c6e1d9a8b4c7e2d3f1a0b9c8d7e6f",
		RunE: a.connected(func(ctx context.Context, client *connection, args []string) error {
			name, origin := args[0], args[1]
			reply, err := client.ForgetOrigin(ctx, &summaryv1.ForgetOriginRequest{Name: name, Origin: origin})
			if err != nil {
				return err
			}
			a.notef("Dropped origin %s from %s.", origin, name)
			return a.print(reply)
		}),
	}
}
