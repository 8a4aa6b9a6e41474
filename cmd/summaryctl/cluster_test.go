package main

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// alias spells a loopback address another way, so that only the node's id shows it to be the same.
func alias(addr string) string { return strings.Replace(addr, "127.0.0.1", "[::ffff:127.0.0.1]", 1) }

// checkFails runs a command that must exit with status 1, print no result, and say all the given things.
func checkFails(t *testing.T, command *exec.Cmd, says ...string) {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	missing := slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(stderr.String(), text) })
	if command.ProcessState.ExitCode() != 1 || len(stdout) > 0 || missing || strings.Contains(stderr.String(), "rpc error") {
		t.Errorf("%v gave %v, %q, %q; want a failure that says %q", command.Args, err, stdout, &stderr, says)
	}
}

func checkMedian(t *testing.T, results []*summaryv1.Result, median float64, count uint64) {
	t.Helper()
	if len(results) != 1 || len(results[0].GetQuantiles()) != 1 || results[0].GetQuantiles()[0].GetValue() != median || results[0].GetCount() != count {
		t.Errorf("got %v, want the median %v of %d values", results, median, count)
	}
}

// checkClusterMedian asks a node in both ways for the median of the summary "n".
func checkClusterMedian(t *testing.T, node *servertest.Server, median float64, count uint64) {
	t.Helper()
	reply := run(t, node, &summaryv1.DistributedMedianResponse{}, "distributed-median", "n")
	checkMedian(t, reply.GetResults(), median, count)
	if len(reply.GetUnreachable()) > 0 || reply.GetRounds() < 1 || reply.GetRounds() > 4 || reply.GetBytesReceived() == 0 {
		t.Errorf("got %v, want a whole answer in 1 to 4 rounds", reply)
	}
	checkMedian(t, []*summaryv1.Result{queryResult(t, node, "n", "--quantiles", "0.5")}, median, count)
}

func testFleetMedian(t *testing.T, summaryd servertest.Binary) {
	const median, count = 8.331, 32_147
	files := []string{"../../../shared/data/azure_pg_latency_B8ms.csv", "../../../shared/data/azure_pg_latency_D8s_v5.csv"}
	if _, err := os.Stat(files[0]); err != nil {
		t.Skipf("the real latencies are absent: %v", err)
	}
	nodes := summaryd.StartCluster(t, servertest.FreeAddrs(t, 3))
	for i, file := range files {
		output(t, summaryctl(t, nodes[i], "update", "n", file, "--kind", "exact", "--value", "value"))
	}
	listsTwice := summaryd.Start(t, "--peer", nodes[0].Addr, "--peer", nodes[0].Addr, "--peer", nodes[1].Addr, "--peer", alias(nodes[1].Addr),
		"--peer", nodes[2].Addr)
	checkAll := func() {
		t.Helper()
		for _, node := range append(nodes, listsTwice) {
			checkClusterMedian(t, node, median, count)
		}
	}
	checkAll()
	for _, node := range []*servertest.Server{nodes[2], nodes[0]} {
		if reply := run(t, node, &summaryv1.MergePeersResponse{}, "merge", "n", "--from-peers"); reply.GetCount() != count || reply.GetCreated() != (node == nodes[2]) {
			t.Errorf("the merge gave %v", reply)
		}
		node.Restart()
		checkMedian(t, []*summaryv1.Result{queryResult(t, node, "n", "--local", "--quantiles", "0.5")}, median, count)
		checkAll()
	}
}

// startSmallCluster starts three nodes. Their median is 5 of 5 values, and 2 of 3 without the last.
func startSmallCluster(t *testing.T, summaryd servertest.Binary) (asked, last *servertest.Server) {
	nodes := summaryd.StartCluster(t, servertest.FreeAddrs(t, 3))
	for i, rows := range []string{"1\n5\n", "2\n", "8\n9\n"} {
		feed(t, nodes[i], rows, "n", "--kind", "exact")
	}
	checkClusterMedian(t, nodes[0], 5, 5)
	return nodes[0], nodes[2]
}

// checkOnlyDown checks that the server has three nodes, and finds just the one down.
func checkOnlyDown(t *testing.T, asked, down *servertest.Server) {
	t.Helper()
	command, reply := summaryctl(t, asked, "peers", "--json"), &summaryv1.ListPeersResponse{}
	stdout, _ := command.Output()
	if err := protojson.Unmarshal(stdout, reply); err != nil || command.ProcessState.ExitCode() != 1 {
		t.Errorf("peers gave %s, %v; want a list and exit status 1", stdout, command.ProcessState)
	}
	peers := reply.GetPeers()
	if len(peers) != 3 || slices.ContainsFunc(peers, func(p *summaryv1.Peer) bool { return p.GetReachable() == (p.GetAddress() == down.Addr) }) {
		t.Errorf("got %v, want only %s down", peers, down.Addr)
	}
}

func testKilledPeer(t *testing.T, summaryd servertest.Binary) {
	asked, killed := startSmallCluster(t, summaryd)
	killed.Kill()
	checkOnlyDown(t, asked, killed)
	checkFails(t, summaryctl(t, asked, "update", "n", "--scatter"), "peer "+killed.Addr, "no rows were counted")

	checkFails(t, summaryctl(t, asked, "query", "n"), "peer "+killed.Addr, "--local", "--allow-partial")
	checkMedian(t, []*summaryv1.Result{queryResult(t, asked, "n", "--local", "--quantiles", "0.5")}, 3, 2)
	checkMedian(t, run(t, asked, &summaryv1.DistributedMedianResponse{}, "distributed-median", "n", "--local").GetResults(), 3, 2)
	var list summaryv1.ListSummariesResponse
	var described summaryv1.GetSummaryResponse
	checkPartial(t, summaryctl(t, asked, "list", "--json"), &list, killed)
	checkPartial(t, summaryctl(t, asked, "describe", "n", "--json"), &described, killed)
	if list.GetSummaries()[0].GetCount() != 3 || described.GetSummary().GetCount() != 3 || list.GetNodesCovered() != 2 || list.GetNodesKnown() != 3 {
		t.Errorf("got %v and %v, want the 3 rows of 2 nodes out of 3", &list, &described)
	}

	var median summaryv1.DistributedMedianResponse
	var answer summaryv1.QueryResponse
	var merged summaryv1.MergePeersResponse
	for line, reply := range map[string]partialReply{
		"distributed-median n": &median, "query n --cluster --quantiles 0.5": &answer, "merge n --from-peers": &merged,
	} {
		checkFails(t, summaryctl(t, asked, strings.Fields(line)...), "peer "+killed.Addr, "--allow-partial")
		checkPartial(t, summaryctl(t, asked, strings.Fields(line+" --allow-partial --json")...), reply, killed)
	}
	checkMedian(t, median.GetResults(), 2, 3)
	checkMedian(t, answer.GetResults(), 2, 3)
	if merged.GetCount() != 3 {
		t.Errorf("the partial merge gave %v, want 3 values", &merged)
	}

	killed.Restart()
	checkClusterMedian(t, asked, 5, 5)
}

func testReadsCoverThePeers(t *testing.T, summaryd servertest.Binary) {
	nodes := summaryd.StartCluster(t, servertest.FreeAddrs(t, 2))
	feed(t, nodes[0], strings.Repeat("2\n", 3000), "n", "--kind", "stats", "--bucket", "87600h", "--scatter")
	for flag, want := range map[string]uint64{"--json": 3000, "--cluster": 3000, "--local": 1500, "--cluster=false": 1500} {
		answer := run(t, nodes[1], &summaryv1.QueryResponse{}, "query", "n", flag)
		series := run(t, nodes[1], &summaryv1.QuerySeriesResponse{}, "series", "n", "--metric", "count", flag)
		list := run(t, nodes[1], &summaryv1.ListSummariesResponse{}, "list", flag)
		described := run(t, nodes[1], &summaryv1.GetSummaryResponse{}, "describe", "n", flag)
		got := []uint64{
			answer.GetResults()[0].GetCount(), list.GetSummaries()[0].GetCount(), described.GetSummary().GetCount(),
			uint64(series.GetSeries()[0].GetPoints()[0].GetValue()), 1500 * uint64(answer.GetNodesCovered()),
		}
		if slices.Min(got) != want || slices.Max(got) != want || answer.GetNodesKnown() != 2 {
			t.Errorf("with %s the reads count %v on %d known nodes, want %d on 2", flag, got, answer.GetNodesKnown(), want)
		}
	}
	output(t, summaryctl(t, nodes[0], "peers"))
	said, err := summaryctl(t, nodes[0], "delete", "n").CombinedOutput()
	if err != nil || !strings.Contains(string(said), "Peers still have it, with 1500 rows") {
		t.Errorf("delete gave %v, %q; want it to name the peer's rows", err, said)
	}
}

func testClonedNodes(t *testing.T, summaryd servertest.Binary) {
	original := summaryd.Start(t)
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(original.DataDir)); err != nil {
		t.Fatal(err)
	}
	clone := summaryd.Start(t, "--data", copied, "--peer", original.Addr)
	load := summaryctl(t, clone, "update", "n", "--kind", "stats", "--scatter")
	load.Stdin = strings.NewReader("1\n2\n")
	checkFails(t, load, "two processes have one id", "no rows were counted")
	checkFails(t, summaryctl(t, clone, "list"), "two processes have one id")
	checkFails(t, summaryctl(t, clone, "query", "n", "--local"), "no summary")
}

type partialReply interface {
	proto.Message
	GetUnreachable() []string
}

// checkPartial fills in the reply of a command that must succeed, and name the missing peer in both outputs.
func checkPartial(t *testing.T, command *exec.Cmd, reply partialReply, missing *servertest.Server) {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err == nil {
		err = protojson.Unmarshal(stdout, reply)
	}
	if err != nil || !slices.Equal(reply.GetUnreachable(), []string{missing.Addr}) || !strings.Contains(stderr.String(), "is partial. Unreachable: "+missing.Addr) {
		t.Errorf("%v gave %v, %s, %q; want it partial without %s", command.Args, err, stdout, &stderr, missing.Addr)
	}
}

// testHungPeer reads through the API, where a deadline shortens the ten seconds' wait.
func testHungPeer(t *testing.T, summaryd servertest.Binary) {
	asked, hung := startSmallCluster(t, summaryd)
	hung.Freeze()
	client := summaryv1.NewClusterServiceClient(dial(t, asked))
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	var calls sync.WaitGroup
	defer calls.Wait()
	calls.Go(func() {
		_, err := client.DistributedMedian(ctx, &summaryv1.DistributedMedianRequest{Name: "n"})
		if status.Code(err) != codes.Unavailable || !strings.Contains(err.Error(), "peer "+hung.Addr) {
			t.Errorf("got %v, want an error that names %s", err, hung.Addr)
		}
	})
	calls.Go(func() {
		reply, err := client.DistributedMedian(ctx, &summaryv1.DistributedMedianRequest{Name: "n", Selection: &summaryv1.Selection{AllowPartial: true}})
		if err != nil || !slices.Equal(reply.GetUnreachable(), []string{hung.Addr}) {
			t.Errorf("got %v, %v; want an answer without %s", reply, err, hung.Addr)
		}
		checkMedian(t, reply.GetResults(), 2, 3)
	})
	checkOnlyDown(t, asked, hung)
}
