package cluster

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	maxPins = 1024
	// pinIdleFor outlasts the coordinator's patience with any other node.
	pinIdleFor = time.Minute
)

// Source is the data that a node holds for coordinators.
type Source interface {
	// Hold returns a summary with the cells that pass a filter, which can be read until the context ends.
	// It has no spec if there is no such summary.
	Hold(ctx context.Context, pin *peerv1.Pin, filterOf func(*model.Spec) model.Filter) (model.Holding, error)
	// Listed gives the figures of some summaries.
	Listed(*peerv1.List) (*peerv1.Listed, error)
	// Status says what the node holds.
	Status(context.Context) *peerv1.PingResponse
}

// Server is summary.peer.v1.PeerService.
type Server struct {
	peerv1.UnimplementedPeerServiceServer
	identity
	source     Source
	neighbours func(context.Context, string) map[string]string
	idleFor    time.Duration
	pins       atomic.Int64
}

// Ping says who the node is.
func (s *Server) Ping(ctx context.Context, _ *peerv1.PingRequest) (*peerv1.PingResponse, error) {
	status := s.source.Status(ctx)
	status.NodeId = s.nodeID
	status.ProcessId = s.processID
	status.Protocol = protocol
	return status, nil
}

// introduce says who the node is, in answer to the first request of a read.
func (s *Server) introduce(ctx context.Context, first *peerv1.ReadRequest) *peerv1.Node {
	node := &peerv1.Node{Id: s.nodeID, ProcessId: s.processID, Protocol: protocol}
	if asker := first.GetNamePeersTo(); asker != "" {
		node.Peers = s.neighbours(ctx, asker)
	}
	return node
}

// Read holds a pin for as long as its stream is in use.
func (s *Server) Read(stream peerv1.PeerService_ReadServer) error {
	defer s.pins.Add(-1)
	if s.pins.Add(1) > maxPins {
		return fault.New(fault.LimitExceeded, "the node is serving %d cluster reads, which is the limit; try again", maxPins)
	}
	idle := time.NewTimer(s.idleFor)
	defer idle.Stop()
	pinned := &pinnedView{ctx: stream.Context(), server: s}
	send := func(response *peerv1.ReadResponse) error {
		defer idle.Reset(s.idleFor)
		return stream.Send(response)
	}
	// Only returning can end a send or receive that waits on a stalled coordinator.
	ended := make(chan error, 1)
	go func() { ended <- fault.Catch(func() error { return pinned.serve(stream.Recv, send) }) }()
	select {
	case err := <-ended:
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	case <-idle.C:
		return fault.New(fault.PeerUnreachable, "the pinned view expired after %v unused", s.idleFor)
	}
}
