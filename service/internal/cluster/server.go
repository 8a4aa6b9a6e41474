package cluster

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	maxPins = 1024
	// pinIdleFor outlasts the coordinator's patience with any other node.
	pinIdleFor = time.Minute
)

// Server is summary.peer.v1.PeerService.
type Server struct {
	peerv1.UnimplementedPeerServiceServer
	catalog *catalog.Catalog
	idleFor time.Duration
	pins    atomic.Int64
}

// NewServer serves a catalog to coordinators.
func NewServer(summaries *catalog.Catalog) *Server {
	return &Server{catalog: summaries, idleFor: pinIdleFor}
}

// Pins returns how many views are pinned.
func (s *Server) Pins() int { return int(s.pins.Load()) }

// Ping says who the node is.
func (s *Server) Ping(context.Context, *peerv1.PingRequest) (*peerv1.PingResponse, error) {
	return &peerv1.PingResponse{NodeId: s.catalog.NodeID(), Summaries: uint64(len(s.catalog.List()))}, nil
}

// Read holds a pin for as long as its stream is in use.
func (s *Server) Read(stream peerv1.PeerService_ReadServer) error {
	defer s.pins.Add(-1)
	if s.pins.Add(1) > maxPins {
		return fault.New(fault.LimitExceeded, "the node is serving %d cluster reads, which is the limit; try again", maxPins)
	}
	idle := time.NewTimer(s.idleFor)
	defer idle.Stop()
	pinned := &pinnedView{catalog: s.catalog, send: func(response *peerv1.ReadResponse) error {
		defer idle.Reset(s.idleFor)
		return stream.Send(response)
	}}
	// Only returning can end a send or receive that waits on a stalled coordinator.
	ended := make(chan error, 1)
	go func() { ended <- fault.Catch(func() error { return pinned.serve(stream.Recv) }) }()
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
