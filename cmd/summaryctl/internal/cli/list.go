package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// listPageSize is the most that a server gives, since each page waits anew for a peer that hangs.
const listPageSize = 1000

func newListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "List the summaries",
		Long: `List the summaries of the server and its peers, counting no row twice. Peers that do not
answer are left out, and named on standard error.`,
		Example: `  summaryctl list
  summaryctl list --local
  summaryctl list --json | jq -r '.summaries[].name'`,
	}
	a.addNodeFlags(command.Flags())
	command.RunE = a.connected(func(ctx context.Context, client *connection, _ []string) error {
		list, err := listAll(ctx, client, a.cluster)
		if err != nil {
			return err
		}
		a.noteGaps(list)
		return a.print(list, render.Summaries(list.GetSummaries()))
	})
	return command
}

// noteGaps says what a list lacks.
func (a *app) noteGaps(list *summaryv1.ListSummariesResponse) {
	if len(list.GetSummaries()) == 0 && len(list.GetUnreachable()) == 0 {
		a.notef("There are no summaries. Make one with 'summaryctl create' or 'summaryctl update --kind'.")
	}
	a.warnPartial("list", list.GetUnreachable())
	a.warnDamaged(list.GetSummaries())
	for _, summary := range list.GetSummaries() {
		if conflict := summary.GetConflict(); conflict != "" {
			a.notef("Warning: the nodes' rows of %s cannot be counted together: %s.", summary.GetName(), conflict)
		}
	}
}

// listAll joins the pages of a list. It covers no more nodes than any of its pages does.
func listAll(ctx context.Context, client *connection, cluster bool) (*summaryv1.ListSummariesResponse, error) {
	list, err := client.ListSummaries(ctx, &summaryv1.ListSummariesRequest{PageSize: listPageSize, Cluster: cluster})
	if err != nil {
		return nil, err
	}
	for list.GetNextPageToken() != "" {
		page, err := client.ListSummaries(ctx, &summaryv1.ListSummariesRequest{PageSize: listPageSize, PageToken: list.GetNextPageToken(), Cluster: cluster})
		if err != nil {
			return nil, err
		}
		list.Summaries = append(list.Summaries, page.GetSummaries()...)
		list.NextPageToken = page.GetNextPageToken()
		list.Unreachable = append(list.Unreachable, page.GetUnreachable()...)
		list.NodesCovered = min(list.GetNodesCovered(), page.GetNodesCovered())
		list.NodesKnown = max(list.GetNodesKnown(), page.GetNodesKnown())
	}
	slices.Sort(list.Unreachable)
	list.Unreachable = slices.Compact(list.Unreachable)
	return list, nil
}
