package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

func newRestoreCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE --data DIR",
		Short: "Make a new data directory from a backup",
		Long: `Make a data directory from a backup, with no server. DIR must hold no data yet, and holds
none after a failure.

Run the same updates again to add what came after the backup: producers and files go on from
where they were. A node with peers first fetches what they hold of its rows.`,
		Example: `  summaryctl restore monday.backup --data summaryd-data
  gunzip < monday.backup.gz | summaryctl restore - --data summaryd-data`,
		RunE: func(command *cobra.Command, args []string) error {
			if a.dataDir == "" {
				return usagef("restore works with no server; name the new directory with --data DIR")
			}
			summaries, err := a.restore(command.Context(), args[0])
			if err != nil {
				return fmt.Errorf("restore %s: %w", args[0], err)
			}
			a.notef("Restored %s to %s.", args[0], a.dataDir)
			return a.print(&summaryv1.ListSummariesResponse{Summaries: summaries}, render.Summaries(summaries))
		},
	}
}

func (a *app) restore(ctx context.Context, path string) ([]*summaryv1.Summary, error) {
	backup, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer backup.Close()
	// The pipe lets an interrupt end a read that is waiting.
	in, out := io.Pipe()
	defer in.Close()
	defer context.AfterFunc(ctx, func() { out.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(out, backup)
		out.CloseWithError(err)
	}()
	return service.Restore(in, a.dataDir)
}
