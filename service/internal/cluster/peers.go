package cluster

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// pingPatience is short, since a list of peers is wanted most when one is down.
const pingPatience = 2 * time.Second

// Peers calls every node, and says which answer.
func (c *Cluster) Peers(ctx context.Context) []*summaryv1.Peer {
	members, failures := c.members(ctx)
	ctx, cancel := context.WithTimeout(ctx, min(patience(ctx), pingPatience))
	defer cancel()
	peers := make([]*summaryv1.Peer, len(members))
	var running sync.WaitGroup
	for i, m := range members {
		running.Go(func() { peers[i] = m.ping(ctx) })
	}
	running.Wait()
	nodeIDs, failed := map[string]bool{}, len(failures)
	for _, peer := range peers {
		if peer.Self = peer.GetNodeId() == c.catalog.NodeID(); peer.GetReachable() {
			nodeIDs[peer.GetNodeId()] = true
		} else {
			failed++
		}
	}
	for _, f := range append(failures, c.checkSize(nodeIDs, failed)...) {
		peers = append(peers, &summaryv1.Peer{Address: f.peer, Error: f.reason()})
	}
	return peers
}

func (m member) ping(ctx context.Context) *summaryv1.Peer {
	m.wake(ctx)
	start := time.Now()
	reply, err := peerv1.NewPeerServiceClient(m.conn).Ping(ctx, &peerv1.PingRequest{})
	if err != nil {
		return &summaryv1.Peer{Address: m.address, Error: (&failure{m.address, err}).reason()}
	}
	return &summaryv1.Peer{
		Address: m.address, NodeId: reply.GetNodeId(), Reachable: true,
		RoundTrip: durationpb.New(time.Since(start)), Summaries: reply.GetSummaries(), Partitions: reply.GetPartitions(),
	}
}
