package cli

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// erasingNode can fail between a dry run and the erase, which a real one cannot be made to do on time.
type erasingNode struct {
	summaryv1.UnimplementedSummaryServiceServer
	summaryv1.UnimplementedClusterServiceServer
	peerv1.UnimplementedPeerServiceServer

	addr   string
	peers  []*erasingNode
	fails  bool
	erases atomic.Int32
}

func (n *erasingNode) Ping(context.Context, *peerv1.PingRequest) (*peerv1.PingResponse, error) {
	return &peerv1.PingResponse{NodeId: n.addr}, nil
}

func (n *erasingNode) ListPeers(context.Context, *summaryv1.ListPeersRequest) (*summaryv1.ListPeersResponse, error) {
	peers := []*summaryv1.Peer{{NodeId: n.addr, Self: true, Reachable: true}}
	for _, peer := range n.peers {
		peers = append(peers, &summaryv1.Peer{Address: peer.addr, NodeId: peer.addr, Reachable: true})
	}
	return &summaryv1.ListPeersResponse{Peers: peers}, nil
}

func (n *erasingNode) EraseCells(_ context.Context, request *summaryv1.EraseCellsRequest) (*summaryv1.EraseCellsResponse, error) {
	if !request.GetDryRun() {
		n.erases.Add(1)
		if n.fails {
			return nil, status.Error(codes.Internal, "no room")
		}
	}
	return &summaryv1.EraseCellsResponse{Cells: 1, Count: 5}, nil
}

func (n *erasingNode) start(t *testing.T) *erasingNode {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n.addr = listener.Addr().String()
	server := grpc.NewServer()
	summaryv1.RegisterSummaryServiceServer(server, n)
	summaryv1.RegisterClusterServiceServer(server, n)
	peerv1.RegisterPeerServiceServer(server, n)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return n
}

func TestAnEraseNamesTheNodesThatFailed(t *testing.T) {
	failing, sound := (&erasingNode{fails: true}).start(t), new(erasingNode).start(t)
	asked := (&erasingNode{peers: []*erasingNode{failing, sound, sound}}).start(t)
	var stdout, stderr strings.Builder
	exit := Run(t.Context(), []string{"erase", "n", "--where", "a=b", "--cluster", "--addr", asked.addr}, nil, &stdout, &stderr)
	want := "Failed at node " + failing.addr + ": no room.\n" +
		"Done at node " + asked.addr + ", which dropped 5 rows.\n" +
		"Done at node " + sound.addr + ", which dropped 5 rows.\n" +
		"summaryctl: it is not done on " + failing.addr + "; run it again\n"
	if exit != exitFailure || stdout.Len() > 0 || stderr.String() != want || sound.erases.Load() != 1 {
		t.Errorf("got status %d, %q and %q, after %d erases of the node listed twice", exit, &stdout, &stderr, sound.erases.Load())
	}
}
