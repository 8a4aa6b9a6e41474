package cluster

import (
	"context"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
)

// unversionedPeer answers as a node of version 1 does, which has no summary.
type unversionedPeer struct {
	peerv1.UnimplementedPeerServiceServer
}

func (unversionedPeer) Ping(context.Context, *peerv1.PingRequest) (*peerv1.PingResponse, error) {
	return &peerv1.PingResponse{NodeId: "old"}, nil
}

func (unversionedPeer) Read(stream peerv1.PeerService_ReadServer) error {
	return stream.Send(&peerv1.ReadResponse{Reply: &peerv1.ReadResponse_Pinned{Pinned: &peerv1.Pinned{}}})
}

func TestPeerOfAnotherProtocolIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	peerv1.RegisterPeerServiceServer(server, unversionedPeer{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	self := startNode(t)
	self.add(t, 1)
	c := self.coordinate(t, Config{Peers: []string{listener.Addr().String()}})

	const versions = "version 1 of the peers' protocol, and this node version 2"
	_, _, err = median(t.Context(), c, false)
	wantUnreachable(t, err, listener.Addr().String())
	wantUnreachable(t, err, versions)
	if peer := c.Peers(t.Context())[1]; peer.GetReachable() || !strings.Contains(peer.GetError(), versions) {
		t.Errorf("the peer is listed as %v", peer)
	}
}
