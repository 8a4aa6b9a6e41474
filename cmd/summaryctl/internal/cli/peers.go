package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func newPeersCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "peers",
		Short: "List the server and its peers, and say which answer",
		Long: `List the server and its peers, as the server finds them. A node with two addresses is listed
once. A peer that is down is listed with its error, and the exit status is then 1.

On NATS a second table has each partition's readers, and how many messages each has still to apply.`,
		Example: `  summaryctl peers
  summaryctl peers --json | jq -r '.peers[] | select(.reachable | not) | .address'`,
		RunE: a.connected(func(ctx context.Context, client *connection, _ []string) error {
			reply, err := client.ListPeers(ctx, &summaryv1.ListPeersRequest{})
			if err != nil {
				return err
			}
			if len(reply.GetPeers()) == 1 && reply.GetPartitionCount() == 0 {
				a.notef("There are no peers. Start summaryd with --peer ADDR to give it some.")
			}
			for _, peer := range reply.GetPeers() {
				if !peer.GetReachable() {
					a.notef("Peer %s cannot be used: %s.", cmp.Or(peer.GetAddress(), a.dialed), peer.GetError())
					a.exitStatus = exitFailure
				}
			}
			return a.print(reply, render.Peers(a.dialed, reply.GetPeers()), render.Partitions(a.dialed, reply))
		}),
	}
}
