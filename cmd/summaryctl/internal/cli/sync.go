package cli

import (
	"context"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// upstreamsReply is that of ListUpstreams or Sync.
type upstreamsReply interface {
	proto.Message
	GetUpstreams() []*summaryv1.Upstream
}

func newSyncCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "sync",
		Short: "Show how far behind the server's upstreams are, or push now",
		Long: `Show each upstream that the server pushes its summaries to. LAG is the time since it last had
everything, and BEHIND counts the summaries that have changed since. DROPPED_CELLS were held for
it as long as the server's --sync-hold allows, and then dropped.

The exit status is 1 if an upstream has an error. After --now, a status of 0 means that every
upstream has every row that the server held.`,
		Example: `  summaryctl sync
  summaryctl sync --now`,
	}
	now := command.Flags().Bool("now", false, "push what has changed, and wait for that")
	command.RunE = a.connected(func(ctx context.Context, client *connection, _ []string) (err error) {
		var reply upstreamsReply
		if *now {
			reply, err = client.Sync(ctx, &summaryv1.SyncRequest{})
		} else {
			reply, err = client.ListUpstreams(ctx, &summaryv1.ListUpstreamsRequest{})
		}
		if err != nil {
			return err
		}
		if len(reply.GetUpstreams()) == 0 {
			a.notef("There are no upstreams. Start summaryd with --upstream ADDR to give it one.")
		}
		for _, upstream := range reply.GetUpstreams() {
			if upstream.GetError() != "" {
				a.notef("Sync to %s failed: %s.", upstream.GetAddress(), upstream.GetError())
				a.exitStatus = exitFailure
			}
		}
		return a.print(reply, render.Upstreams(reply.GetUpstreams()))
	})
	return command
}
