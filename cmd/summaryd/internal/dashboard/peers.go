package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

type peersPage struct {
	*visit
	Tables  []*table
	Up, All int
	// Alone means that the node was given no peers.
	Alone bool
}

func (peersPage) templateName() string { return "peers.html" }

func showPeers(ctx context.Context, v *visit) (page, error) {
	client := summaryv1.NewClusterServiceClient(v.conn)
	reply, err := client.ListPeers(ctx, &summaryv1.ListPeersRequest{})
	if err != nil {
		return nil, err
	}
	sync, err := client.ListUpstreams(ctx, &summaryv1.ListUpstreamsRequest{})
	if err != nil {
		return nil, err
	}
	p := peersPage{visit: v, All: len(reply.GetPeers()), Alone: len(reply.GetPeers()) == 1 && reply.GetPartitionCount() == 0}
	for _, peer := range reply.GetPeers() {
		if peer.GetReachable() {
			p.Up++
		}
	}
	p.Tables = []*table{nodeTable(v, reply.GetPeers()), partitionTable(v, reply), upstreamTable(v, sync.GetUpstreams())}
	return p, nil
}

func health(well bool, ifWell, ifNot string) cell {
	if well {
		return cell{Text: ifWell, Class: "good"}
	}
	return cell{Text: ifNot, Class: "bad"}
}

func addressCell(peer *summaryv1.Peer) cell { return word(cmp.Or(peer.GetAddress(), "this node")) }

func nodeTable(v *visit, peers []*summaryv1.Peer) *table {
	type peer = *summaryv1.Peer
	return tabulate(v, layout{ID: "nodes"}, peers,
		col("Address", addressCell),
		col("Health", func(p peer) cell { return health(p.GetReachable(), "up", "down") }),
		col("Round trip", func(p peer) cell {
			if !p.GetReachable() {
				return cell{}
			}
			ms := 1000 * p.GetRoundTrip().AsDuration().Seconds()
			return cell{Text: fmt.Sprintf("%.1f ms", ms), Class: "number"}.ranked(ms)
		}),
		col("Summaries", func(p peer) cell {
			if !p.GetReachable() {
				return cell{}
			}
			return count(p.GetSummaries())
		}),
		col("Node", func(p peer) cell { return cell{Text: p.GetNodeId(), Class: "id"} }),
		col("Problem", func(p peer) cell { return remark(p.GetError()) }))
}

// partitionTable has a row for each reader of a partition, and for each partition with none.
func partitionTable(v *visit, reply *summaryv1.ListPeersResponse) *table {
	type reading struct {
		partition                       uint32
		reader, health, behind, problem cell
	}
	var rows []reading
	read := map[uint32]bool{}
	for _, peer := range reply.GetPeers() {
		for _, lag := range peer.GetPartitions() {
			read[lag.GetPartition()] = true
			rows = append(rows, reading{
				lag.GetPartition(), addressCell(peer), health(lag.GetError() == "", "reading", "stuck"), count(lag.GetBehind()), remark(lag.GetError()),
			})
		}
	}
	for partition := range reply.GetPartitionCount() {
		if !read[partition] {
			rows = append(rows, reading{partition: partition, health: cell{Text: "no reader", Class: "bad"}})
		}
	}
	return tabulate(v, layout{ID: "partitions", Title: "Partitions", order: "partition"}, rows,
		col("Partition", func(r reading) cell { return count(uint64(r.partition)) }),
		col("Reader", func(r reading) cell { return r.reader }),
		col("Health", func(r reading) cell { return r.health }),
		col("Messages behind", func(r reading) cell { return r.behind }),
		col("Problem", func(r reading) cell { return r.problem }))
}

func upstreamTable(v *visit, upstreams []*summaryv1.Upstream) *table {
	type upstream = *summaryv1.Upstream
	return tabulate(v, layout{ID: "upstreams", Title: "Sync to upstreams"}, upstreams,
		col("Upstream", func(u upstream) cell { return word(u.GetAddress()) }),
		col("Health", func(u upstream) cell {
			if u.GetError() == "" && u.GetSynced() == nil {
				return word("not yet synced")
			}
			return health(u.GetError() == "", "syncing", "failing")
		}),
		col("Lag", func(u upstream) cell { return length(u.GetLag().AsDuration().Round(time.Second)) }),
		col("Summaries behind", func(u upstream) cell { return count(u.GetSummariesBehind()) }),
		col("Cells dropped", func(u upstream) cell { return count(u.GetDroppedCells()) }),
		col("Sent", func(u upstream) cell { return size(u.GetBytesSent()) }),
		col("Problem", func(u upstream) cell { return remark(u.GetError()) }))
}
