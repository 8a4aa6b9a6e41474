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
