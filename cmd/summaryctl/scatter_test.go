package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

func checkShares(t *testing.T, nodes []*servertest.Server, name string, want ...uint64) {
	t.Helper()
	var got []uint64
	for _, node := range nodes {
		got = append(got, queryResult(t, node, name, "--local").GetCount())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the nodes hold %v rows of %s, want %v", got, name, want)
	}
}

func testScatter(t *testing.T, summaryd servertest.Binary) {
	addrs := servertest.FreeAddrs(t, 3)
	nodes := summaryd.StartCluster(t, addrs, "--peer", alias(addrs[0]), "--peer", alias(addrs[1]))

	// Several batches, of the numbers from 0.
	const count = 99_000
	var rows strings.Builder
	for i := range count {
		fmt.Fprintln(&rows, i)
	}
	feed(t, nodes[0], rows.String(), "n", "--kind", "exact", "--scatter")
	checkShares(t, nodes, "n", count/3, count/3, count/3)
	checkClusterMedian(t, nodes[1], 49_499.5, count)
	if got := queryResult(t, nodes[2], "n", "--cluster").GetStats().GetSum(); got != count*(count-1)/2 {
		t.Errorf("the sum is %v, want %d", got, count*(count-1)/2)
	}

	// The spec comes from a peer, and loads of one row spread too.
	output(t, summaryctl(t, nodes[2], "create", "tiny", "quantile", "--accuracy", "0.05"))
	for range 3 {
		feed(t, nodes[0], "7\n", "tiny", "--scatter")
	}
	checkShares(t, nodes, "tiny", 1, 1, 1)

	// So does a median's learning rate.
	output(t, summaryctl(t, nodes[2], "create", "rated", "median", "--learning-rate", "0.5"))
	feed(t, nodes[0], "1\n2\n3\n", "rated", "--kind", "median", "--scatter")
	if got := queryResult(t, nodes[0], "rated").GetCount(); got != 3 {
		t.Errorf("the median has %d rows, want 3", got)
	}

	// Every column stays with its row, and --show covers all nodes.
	load := strings.Fields(`../../examples/requests.csv --kind spacesaving --item path --weight status --time time
		--bucket 1h --label region,host --set host=web --show --by region,host --from 2025-03-03T10:00:00Z --top 1000`)
	whole := output(t, summaryctl(t, nodes[0], slices.Concat([]string{"update", "whole"}, load)...))
	if dealt := output(t, summaryctl(t, nodes[0], slices.Concat([]string{"update", "dealt", "--scatter"}, load)...)); dealt != whole || whole == "" {
		t.Errorf("scattered, the answer is\n%s\nand on one node\n%s", dealt, whole)
	}

	// A rerun adds nothing, whichever node it asks, and is refused without --scatter.
	output(t, summaryctl(t, nodes[1], slices.Concat([]string{"update", "dealt", "--scatter"}, load)...))
	if got, want := queryResult(t, nodes[0], "dealt").GetCount(), queryResult(t, nodes[0], "whole").GetCount(); got != want {
		t.Errorf("after a rerun the count is %d, want %d", got, want)
	}
	checkFails(t, summaryctl(t, nodes[2], slices.Concat([]string{"update", "dealt"}, load)...), "3 nodes with --scatter", "--again")
}

func testScatterRefusals(t *testing.T, summaryd servertest.Binary) {
	// Rows are dealt in the order of the addresses.
	addrs := slices.Sorted(slices.Values(servertest.FreeAddrs(t, 2)))
	nodes := summaryd.StartCluster(t, addrs, "--max-cells", "2")
	scatter := func(rows, args string, says ...string) {
		t.Helper()
		command := summaryctl(t, nodes[0], strings.Fields("update --scatter --format csv "+args)...)
		command.Stdin = strings.NewReader(rows)
		checkFails(t, command, says...)
	}
	output(t, summaryctl(t, nodes[1], "create", "other", "exact"))
	scatter("v\n1\n2\n", "other --kind stats", "node "+nodes[1].Addr, "exact", "stats", "No rows were counted")
	scatter("v\n1\n2\n", "missing", "--kind")
	scatter("v\n1\n2\n", "typo --kind stats --label k", `"k"`)
	if made := run(t, nodes[0], &summaryv1.ListSummariesResponse{}, "list", "--local").GetSummaries(); len(made) > 0 {
		t.Errorf("refused loads made %v", made)
	}

	scatter("k\na\nb\na\nc\na\nd\n", "cells --kind stats --label k", "node "+nodes[1].Addr, "Counted 3 rows, which need not be the first")
	checkShares(t, nodes, "cells", 3, 0)
}

// farServer stands for a server on another network, where its peer's address means another machine.
type farServer struct {
	summaryv1.UnimplementedClusterServiceServer
	peer string
}

func (s farServer) ListPeers(context.Context, *summaryv1.ListPeersRequest) (*summaryv1.ListPeersResponse, error) {
	return &summaryv1.ListPeersResponse{Peers: []*summaryv1.Peer{{Address: s.peer, NodeId: "far", Reachable: true}}}, nil
}

func testScatterToOtherNode(t *testing.T, summaryd servertest.Binary) {
	near := summaryd.Start(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	far := grpc.NewServer()
	summaryv1.RegisterClusterServiceServer(far, farServer{peer: near.Addr})
	go func() { _ = far.Serve(listener) }()
	defer far.Stop()

	args := []string{"update", "n", "--kind", "stats", "--scatter", "--addr", listener.Addr().String()}
	checkFails(t, summaryctl(t, near, args...), "node "+near.Addr+": from here it has the id")
	near.Kill()
	checkFails(t, summaryctl(t, near, args...), "node "+near.Addr+": it does not answer", "--scatter must reach each node")
}
