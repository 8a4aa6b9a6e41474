package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// pingPatience is short, since a list of peers is wanted most when one is down.
const pingPatience = 2 * time.Second

// Peers calls every node, and says which answer, each once. A clone of a node before it is given as an error.
func (c *Cluster) Peers(ctx context.Context) []*summaryv1.Peer {
	members, failures := c.members(ctx)
	ctx, cancel := context.WithTimeout(ctx, min(patience(ctx), pingPatience))
	defer cancel()
	peers := make([]*summaryv1.Peer, len(members))
	var running sync.WaitGroup
	for i := range members {
		running.Go(func() { peers[i] = c.ping(ctx, &members[i]) })
	}
	running.Wait()
	var (
		answered []member
		down     []*failure
	)
	for i, m := range members {
		if !peers[i].GetReachable() {
			down = append(down, &failure{peer: m.name()})
		} else if err := c.checkNotClone(m, answered); err != nil {
			peers[i] = &summaryv1.Peer{Address: m.address, NodeId: m.nodeID, Error: err.Error()}
			down = append(down, &failure{peer: m.name()})
		} else {
			peers[i].Self = m.nodeID == c.config.NodeID
			if slices.ContainsFunc(answered, func(other member) bool { return other.identity == m.identity }) {
				peers[i] = nil
			}
			answered = append(answered, m)
		}
	}
	_, _, missing := c.count(answered, slices.Concat(down, failures))
	for _, f := range slices.Concat(failures, missing) {
		peers = append(peers, &summaryv1.Peer{Address: f.peer, Error: f.reason()})
	}
	return slices.DeleteFunc(peers, func(peer *summaryv1.Peer) bool { return peer == nil })
}

// ping asks the node who it is, and notes that in the member.
func (c *Cluster) ping(ctx context.Context, m *member) *summaryv1.Peer {
	ask := c.server.Ping
	if m.conn != nil {
		m.wake(ctx)
		ask = func(ctx context.Context, request *peerv1.PingRequest) (*peerv1.PingResponse, error) {
			return peerv1.NewPeerServiceClient(m.conn).Ping(ctx, request)
		}
	}
	start := time.Now()
	reply, err := ask(ctx, &peerv1.PingRequest{})
	if err == nil {
		err = checkProtocol(reply.GetProtocol())
	}
	if err != nil {
		return &summaryv1.Peer{Address: m.address, Error: (&failure{m.address, err}).reason()}
	}
	m.identity = identity{reply.GetNodeId(), reply.GetProcessId()}
	return &summaryv1.Peer{
		Address: m.address, NodeId: reply.GetNodeId(), Reachable: true,
		RoundTrip: durationpb.New(time.Since(start)), Summaries: reply.GetSummaries(), Partitions: reply.GetPartitions(),
	}
}
