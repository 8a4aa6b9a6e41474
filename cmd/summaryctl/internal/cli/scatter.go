package cli

import (
	"cmp"
	"context"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// scatterNodes connects to each node of the server's cluster once. Those that have the summary come
// first, so that a wrong spec is refused before it is created anywhere. Of those the emptiest come
// first, so that many tiny loads spread too.
func (a *app) scatterNodes(ctx context.Context, server *connection, name string) ([]load.Node, error) {
	reply, err := server.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	if err != nil {
		return nil, err
	}
	dialed, err := a.dialNodes(ctx, reply.GetPeers(), "--scatter", "no rows were counted")
	if err != nil {
		return nil, err
	}
	nodes, counts := make([]load.Node, len(dialed)), map[string]uint64{}
	for i, n := range dialed {
		addr, client := n.addr, n.client
		nodes[i] = load.Node{ID: n.id, Addr: addr, Client: client}
		switch found, err := client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: name}); status.Code(err) {
		case codes.OK:
			counts[addr] = found.GetSummary().GetCount()
		case codes.NotFound:
			counts[addr] = math.MaxUint64
		default:
			return nil, &load.NodeError{Addr: addr, Err: err}
		}
	}
	slices.SortFunc(nodes, func(a, b load.Node) int {
		return cmp.Or(cmp.Compare(counts[a.Addr], counts[b.Addr]), cmp.Compare(a.Addr, b.Addr))
	})
	return nodes, nil
}
