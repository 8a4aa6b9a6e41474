package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// TestServer runs summaryctl processes against summaryd processes.
func TestServer(t *testing.T) {
	summaryd := servertest.Build(t)
	for name, test := range map[string]func(*testing.T, servertest.Binary){
		"Access":             testAccess,
		"AccessLog":          testAccessLog,
		"Shards":             testShards,
		"LargeSnapshot":      testLargeSnapshot,
		"ManySummaries":      testManySummaries,
		"DataDirectory":      testDataDirectory,
		"FleetMedian":        testFleetMedian,
		"ReadsCoverThePeers": testReadsCoverThePeers,
		"ClonedNodes":        testClonedNodes,
		"KilledPeer":         testKilledPeer,
		"HungPeer":           testHungPeer,
		"Scatter":            testScatter,
		"ScatterRefusals":    testScatterRefusals,
		"ScatterToOtherNode": testScatterToOtherNode,
		"ErasedBytesAreGone": testErasedBytesAreGone,
		"KilledReload":       testKilledReload,
		"EditsOfPeers":       testEditsOfPeers,
		"EditOfAChain":       testEditOfAChain,
		"EditsOnNATS":        testEditsOnNATS,
		"Sync":               testSync,
		"Docs":               testDocs,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, summaryd)
		})
	}
}

// summaryctl returns a command for the server. TestMain has put the program on the PATH.
func summaryctl(t *testing.T, server *servertest.Server, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), "summaryctl", args...)
	command.Env = append(os.Environ(), "SUMMARYD_ADDR="+server.Addr)
	return command
}

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command.Args, err, &stderr)
	}
	return string(stdout)
}

// run runs a command with --json, and fills in and returns its reply.
func run[Reply proto.Message](t *testing.T, server *servertest.Server, reply Reply, args ...string) Reply {
	t.Helper()
	if err := protojson.Unmarshal([]byte(output(t, summaryctl(t, server, append(args, "--json")...))), reply); err != nil {
		t.Fatalf("%v: %v", args, err)
	}
	return reply
}

func dial(t *testing.T, server *servertest.Server) *grpc.ClientConn {
	conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func queryResult(t *testing.T, server *servertest.Server, args ...string) *summaryv1.Result {
	t.Helper()
	return run(t, server, &summaryv1.QueryResponse{}, append([]string{"query"}, args...)...).GetResults()[0]
}

func feed(t *testing.T, server *servertest.Server, rows string, args ...string) {
	t.Helper()
	command := summaryctl(t, server, append([]string{"update"}, args...)...)
	command.Stdin = strings.NewReader(rows)
	output(t, command)
}

func snapshot(t *testing.T, server *servertest.Server, name string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name+".snapshot")
	output(t, summaryctl(t, server, "serialize", name, "-o", path))
	return path
}

// checkBusiest checks the access log's three busiest targets, each counted the given number of times.
func checkBusiest(t *testing.T, server *servertest.Server, kind string, times uint64) {
	t.Helper()
	result := queryResult(t, server, kind, "--top", "3")
	if result.GetCount() != 10_000*times || len(result.GetTop()) != 3 {
		t.Fatalf("%s: got %v, want 3 items of %d rows", kind, result, 10_000*times)
	}
	for i, item := range []string{"/favicon.ico", "/style2.css", "/reset.css"} {
		got, want := result.GetTop()[i], times*[]uint64{807, 546, 538}[i]
		if got.GetItem() != item || got.GetLow() > want || got.GetHigh() < want || kind == "hybrid" && got.GetEstimate() != want {
			t.Errorf("%s: place %d is %v, want %s at %d", kind, i+1, got, item, want)
		}
	}
}

func testAccessLog(t *testing.T, summaryd servertest.Binary) {
	const log = "../../../shared/data/apache_combined.log"
	if _, err := os.Stat(log); err != nil {
		t.Skipf("the real access log is absent: %v", err)
	}
	server, shard := summaryd.Start(t), summaryd.Start(t)
	for _, kind := range []string{"hybrid", "cms", "spacesaving"} {
		for _, node := range []*servertest.Server{server, shard} {
			output(t, summaryctl(t, node, "update", kind, log, "--kind", kind, "--item", "target"))
		}
		checkBusiest(t, server, kind, 1)
		server.Restart()
		checkBusiest(t, server, kind, 1)

		path := snapshot(t, shard, kind)
		for range 2 {
			output(t, summaryctl(t, server, "merge", kind, path))
			checkBusiest(t, server, kind, 2)
			server.Restart()
		}
		checkBusiest(t, server, kind, 2)
	}
}

func testShards(t *testing.T, summaryd servertest.Binary) {
	server, shard := summaryd.Start(t), summaryd.Start(t)
	checkSum := func(want float64) {
		t.Helper()
		server.Restart()
		if got := queryResult(t, server, "n").GetStats().GetSum(); got != want {
			t.Fatalf("the sum is %v, want %v", got, want)
		}
	}
	feed(t, server, "1\n2\n", "n", "--kind", "stats")
	feed(t, shard, "10\n20\n", "n", "--kind", "stats")
	checkSum(3)

	path := snapshot(t, shard, "n")
	var origin *summaryv1.MergedOrigin
	for _, want := range []summaryv1.MergeOutcome{summaryv1.MergeOutcome_MERGE_OUTCOME_ADDED, summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED} {
		if origin = run(t, server, &summaryv1.MergeResponse{}, "merge", "n", path).GetOrigins()[0]; origin.GetOutcome() != want {
			t.Errorf("the merge gave %v, want %v", origin, want)
		}
		checkSum(33)
	}
	output(t, summaryctl(t, server, "forget", "n", origin.GetId()))
	checkSum(3)
}

// testLargeSnapshot moves a snapshot, and an answer, past gRPC's default limit of 4 MiB a message.
func testLargeSnapshot(t *testing.T, summaryd servertest.Binary) {
	const items = 1500
	var rows strings.Builder
	for i := range items {
		fmt.Fprintf(&rows, "%04000d\n", i)
	}
	server := summaryd.Start(t)
	feed(t, server, rows.String(), "long", "--kind", "spacesaving", "--counters", fmt.Sprint(items))
	output(t, summaryctl(t, server, "merge", "copy", snapshot(t, server, "long")))
	if got := len(queryResult(t, server, "copy", "--top", fmt.Sprint(items)).GetTop()); got != items {
		t.Errorf("the copy lists %d items, want %d", got, items)
	}
}

func testManySummaries(t *testing.T, summaryd servertest.Binary) {
	const pastOnePage = 101
	server := summaryd.Start(t)
	conn := dial(t, server)
	for i := range pastOnePage {
		request := &summaryv1.CreateSummaryRequest{Name: fmt.Sprint(i), Spec: &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}}}
		if _, err := summaryv1.NewSummaryServiceClient(conn).CreateSummary(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	if got := len(run(t, server, &summaryv1.ListSummariesResponse{}, "list").GetSummaries()); got != pastOnePage {
		t.Errorf("list gave %d summaries, want %d", got, pastOnePage)
	}
}

// testDataDirectory hands one directory from a server to --data and back.
func testDataDirectory(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t)
	feed(t, server, "1\n", "n", "--kind", "stats")
	message, err := summaryctl(t, server, "--data", server.DataDir, "list").CombinedOutput()
	if err == nil || !strings.Contains(string(message), "--addr") {
		t.Errorf("a directory in use gave %v, %q; want a failure that points to --addr", err, message)
	}
	server.Stop()
	feed(t, server, "2\n", "n", "--data", server.DataDir)
	server.Restart()
	if got := queryResult(t, server, "n").GetStats().GetSum(); got != 3 {
		t.Errorf("the sum is %v, want 3", got)
	}
}
