package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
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
	peers, err := distinctNodes(reply.GetPeers())
	if err != nil {
		return nil, err
	}
	nodes, counts := make([]load.Node, len(peers)), map[string]uint64{}
	for i, peer := range peers {
		addr := cmp.Or(peer.GetAddress(), a.dialed)
		client, err := a.dialNode(ctx, addr, peer.GetNodeId())
		if err != nil {
			return nil, fmt.Errorf("%w; --scatter must reach each node at the address that the server has for it", &load.NodeError{Addr: addr, Err: err})
		}
		nodes[i] = load.Node{ID: peer.GetNodeId(), Addr: addr, Client: client}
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

// distinctNodes returns one peer for each node id, or an error if any peer is down. For the server
// it prefers a listed address to --addr, which may be a balancer that sends a retry elsewhere.
func distinctNodes(peers []*summaryv1.Peer) (nodes []*summaryv1.Peer, _ error) {
	var down []string
	for _, peer := range peers {
		switch i := slices.IndexFunc(nodes, func(node *summaryv1.Peer) bool { return node.GetNodeId() == peer.GetNodeId() }); {
		case !peer.GetReachable() && peer.GetNodeId() != "":
			down = append(down, fmt.Sprintf("peer %s: %s", peer.GetAddress(), peer.GetError()))
		case !peer.GetReachable():
			down = append(down, fmt.Sprintf("peer %s did not answer (%s)", peer.GetAddress(), peer.GetError()))
		case i < 0:
			nodes = append(nodes, peer)
		case nodes[i].GetAddress() == "":
			nodes[i] = peer
		}
	}
	if len(down) > 0 {
		return nil, fmt.Errorf("%s; --scatter needs every node, so no rows were counted", strings.Join(down, "; "))
	}
	return nodes, nil
}

// dialNode checks who answers, since an address can mean one machine to the server and another here.
func (a *app) dialNode(ctx context.Context, addr, nodeID string) (*connection, error) {
	client, err := a.dial(addr)
	if err != nil {
		return nil, err
	}
	reply, err := client.peer.Ping(ctx, &peerv1.PingRequest{})
	if err != nil {
		return nil, err
	}
	if reply.GetNodeId() != nodeID {
		return nil, fmt.Errorf("from here it has the id %s, not %s", reply.GetNodeId(), nodeID)
	}
	return client, nil
}
