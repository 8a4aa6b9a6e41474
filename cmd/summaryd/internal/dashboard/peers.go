package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

type peersPage struct {
	Nodes, Partitions *table
	Up                int
	// Alone means that the node was given no peers.
	Alone bool
}

func (peersPage) templateName() string { return "peers.html" }

func (d *dashboard) peers(ctx context.Context, _ *http.Request) (page, error) {
	reply, err := d.cluster.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	if err != nil {
		return nil, err
	}
	p := peersPage{Partitions: partitionTable(reply), Alone: len(reply.GetPeers()) == 1 && reply.GetPartitionCount() == 0}
	t := newTable("", "Address", "Health", "Round trip", "Summaries", "Node", "Problem")
	for _, peer := range reply.GetPeers() {
		if !peer.GetReachable() {
			t.add(addressCells(peer), cell{Text: "down", Class: "bad"}, cell{}, cell{}, cell{}, text(peer.GetError()))
			continue
		}
		p.Up++
		roundTrip := cell{Text: fmt.Sprintf("%.1f ms", 1000*peer.GetRoundTrip().AsDuration().Seconds()), Class: "number"}
		t.add(addressCells(peer), cell{Text: "up", Class: "good"}, roundTrip, count(peer.GetSummaries()), cell{Text: peer.GetNodeId(), Class: "id"}, cell{})
	}
	p.Nodes = t.finish()
	return p, nil
}

func addressCells(peer *summaryv1.Peer) []cell {
	return []cell{word(cmp.Or(peer.GetAddress(), "this node"))}
}

// partitionTable has a row for each reader of a partition, and for each partition with none.
func partitionTable(reply *summaryv1.ListPeersResponse) *table {
	t := newTable("Partitions", "Partition", "Reader", "Health", "Messages behind", "Problem")
	for partition := range reply.GetPartitionCount() {
		about, read := []cell{count(uint64(partition))}, false
		for _, peer := range reply.GetPeers() {
			for _, lag := range peer.GetPartitions() {
				if lag.GetPartition() != partition {
					continue
				}
				health, problem := cell{Text: "reading", Class: "good"}, cell{}
				if lag.GetError() != "" {
					health, problem = cell{Text: "stuck", Class: "bad"}, text(lag.GetError())
				}
				t.add(append(about, addressCells(peer)...), health, count(lag.GetBehind()), problem)
				read = true
			}
		}
		if !read {
			t.add(about, cell{}, cell{Text: "no reader", Class: "bad"}, cell{}, cell{})
		}
	}
	return t.finish()
}
