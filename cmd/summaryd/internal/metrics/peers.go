package metrics

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func peerGauges(reply *summaryv1.ListPeersResponse) *gauges {
	g, readers := newGauges(), make([]float64, reply.GetPartitionCount())
	for _, peer := range reply.GetPeers() {
		// Only the node that was asked has no address.
		if peer.GetAddress() == "" {
			g.addOwn(peer)
		} else {
			g.addPeer(peer)
		}
		for _, lag := range peer.GetPartitions() {
			if lag.GetError() == "" && int(lag.GetPartition()) < len(readers) {
				readers[lag.GetPartition()]++
			}
		}
	}
	for partition, count := range readers {
		g.set("partition_readers", "How many nodes that answer can read a partition.", prometheus.Labels{"partition": fmt.Sprint(partition)}, count)
	}
	return g
}

func (g *gauges) addOwn(node *summaryv1.Peer) {
	if node.GetReachable() {
		g.set("summaries", "How many summaries this node has.", nil, float64(node.GetSummaries()))
	}
	for _, lag := range node.GetPartitions() {
		g.set("partition_behind", "Messages of a partition that this node has still to apply.",
			prometheus.Labels{"partition": fmt.Sprint(lag.GetPartition())}, float64(lag.GetBehind()))
	}
}

func (g *gauges) addPeer(peer *summaryv1.Peer) {
	labels := prometheus.Labels{"peer": peer.GetAddress()}
	g.set("peer_up", "Whether a peer answered during this scrape.", labels, oneIf(peer.GetReachable()))
	if peer.GetReachable() {
		g.set("peer_round_trip_seconds", "How long it took to answer.", labels, peer.GetRoundTrip().AsDuration().Seconds())
	}
}
