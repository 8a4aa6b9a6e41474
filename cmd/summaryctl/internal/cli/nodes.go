package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// node is one server of a cluster.
type node struct {
	id, addr string
	client   *connection
}

// dialNodes connects once to each node that the server has listed, for the flag that needs them all.
// The addresses come from the server, and get the TLS checks and the token rules of --addr.
func (a *app) dialNodes(ctx context.Context, listed []*summaryv1.Peer, flag, outcome string) ([]node, error) {
	peers, down := distinctNodes(listed)
	if len(down) > 0 {
		return nil, fmt.Errorf("%s; %s needs every node, so %s", strings.Join(down, "; "), flag, outcome)
	}
	nodes := make([]node, len(peers))
	for i, peer := range peers {
		addr := cmp.Or(peer.GetAddress(), a.dialed)
		client, err := a.dialNode(ctx, addr, peer.GetNodeId())
		if err != nil {
			return nil, fmt.Errorf("%w; %s must reach each node at the address that the server has for it", &load.NodeError{Addr: addr, Err: err}, flag)
		}
		nodes[i] = node{peer.GetNodeId(), addr, client}
	}
	return nodes, nil
}

// distinctNodes returns one peer for each node id, and the errors of those that are down. For the server
// it prefers a listed address to --addr, which may be a balancer that sends a retry elsewhere.
func distinctNodes(peers []*summaryv1.Peer) (nodes []*summaryv1.Peer, down []string) {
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
	return nodes, down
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
