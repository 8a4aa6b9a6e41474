package render

import (
	"cmp"
	"fmt"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Peers lays out the nodes, one address to a row. The node that was asked has no address in the
// reply, so it gets the one given here, if any.
func Peers(asked string, peers []*summaryv1.Peer) *Table {
	table := NewTable("ADDRESS", "NODE", "SELF", "REACHABLE", "SUMMARIES", "ROUND_TRIP", "ERROR")
	for _, peer := range peers {
		var address, node, summaries, roundTrip, failure Cell
		if text := cmp.Or(peer.GetAddress(), asked); text != "" {
			address = Text(text)
		}
		if peer.GetReachable() {
			node, summaries = Text(peer.GetNodeId()), Count(peer.GetSummaries())
			ms := float64(peer.GetRoundTrip().AsDuration().Nanoseconds()) / 1e6
			roundTrip = Quantity(ms, fmt.Sprintf("%.1f ms", ms))
		} else {
			failure = Text(peer.GetError())
		}
		table.Add(address, node, Bool(peer.GetSelf()), Bool(peer.GetReachable()), summaries, roundTrip, failure)
	}
	return table
}

// Partitions lays out the readers of each partition, one to a row. It has no rows except on NATS.
func Partitions(asked string, reply *summaryv1.ListPeersResponse) *Table {
	rows := map[uint32][][]Cell{}
	for _, peer := range reply.GetPeers() {
		for _, lag := range peer.GetPartitions() {
			behind, failure := Count(lag.GetBehind()), Cell{}
			if lag.GetError() != "" {
				behind, failure = Cell{}, Text(lag.GetError())
			}
			number := lag.GetPartition()
			rows[number] = append(rows[number], []Cell{Count(uint64(number)), Text(cmp.Or(peer.GetAddress(), asked)), behind, failure})
		}
	}
	table := NewTable("PARTITION", "READER", "BEHIND", "ERROR")
	for number := range reply.GetPartitionCount() {
		if len(rows[number]) == 0 {
			table.Add(Count(uint64(number)), Cell{}, Cell{}, Text("no live node reads it"))
		}
		for _, row := range rows[number] {
			table.Add(row...)
		}
	}
	return table
}
