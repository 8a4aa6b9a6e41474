package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func init() { register(newListCommand) }

func newListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the summaries",
		Example: `  summaryctl list
  summaryctl list --json | jq -r '.summaries[].name'`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := a.connectExisting()
			if err != nil {
				return err
			}
			summaries, err := listAll(command.Context(), client)
			if err != nil {
				return err
			}
			if len(summaries) == 0 {
				a.notef("There are no summaries. Make one with 'summaryctl create' or 'summaryctl update --kind'.")
			}
			a.warnDamaged(summaries)
			return a.print(&summaryv1.ListSummariesResponse{Summaries: summaries}, render.Summaries(summaries))
		},
	}
}

func listAll(ctx context.Context, client *connection) (summaries []*summaryv1.Summary, _ error) {
	for token := ""; ; {
		page, err := client.ListSummaries(ctx, &summaryv1.ListSummariesRequest{PageToken: token})
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, page.GetSummaries()...)
		if token = page.GetNextPageToken(); token == "" {
			return summaries, nil
		}
	}
}
