package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/internal/servertest"
)

// words runs a command line that has no quotes, and returns its standard output.
func words(t *testing.T, server *servertest.Server, format string, args ...any) string {
	t.Helper()
	return output(t, summaryctl(t, server, strings.Fields(fmt.Sprintf(format, args...))...))
}

// dayFile has the numbers from 1, which go to 1, 2 and 3 March 2025 in turn, and to two customers.
type dayFile struct{ numberFile }

const (
	daySpec   = "--kind stats --label customer --bucket 1h --rollup 1d"
	secondDay = "--from 2025-03-02 --to 2025-03-03"
)

func newDayFile(t *testing.T, rows int) *dayFile {
	text := bytes.NewBufferString("n,t,customer\n")
	for n := 1; n <= rows; n++ {
		fmt.Fprintf(text, "%d,%d,%s\n", n, 1740787200+n%3*86400+n%86400, []string{"steady-customer", "zq-leaving-customer"}[n%2])
	}
	f := &dayFile{numberFile{filepath.Join(t.TempDir(), "days.csv"), rows}}
	mustDo(t, os.WriteFile(f.path, text.Bytes(), 0o600))
	return f
}

func (f *dayFile) update(flags string) []string {
	return append([]string{"update", "n", f.path, "--value", "n", "--time", "t"}, strings.Fields(flags)...)
}

func checkCount(t *testing.T, server *servertest.Server, want uint64, flags ...string) {
	t.Helper()
	if got := queryResult(t, server, append([]string{"n"}, flags...)...).GetCount(); got != want {
		t.Errorf("query %v at %s counts %d rows, want %d", flags, server.Addr, got, want)
	}
}

// holds reports whether a text is in a directory's files, or in any zstd frame in them.
func holds(t *testing.T, dir, text string) bool {
	entries, err := os.ReadDir(dir)
	mustDo(t, err)
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	mustDo(t, err)
	defer decoder.Close()
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		mustDo(t, err)
		if bytes.Contains(data, []byte(text)) {
			return true
		}
		for at := range data {
			if !bytes.HasPrefix(data[at:], []byte("\x28\xb5\x2f\xfd")) {
				continue
			}
			mustDo(t, decoder.Reset(bytes.NewReader(data[at:])))
			// What follows the frame is none, so the read always ends in an error.
			if frame, _ := io.ReadAll(decoder); bytes.Contains(frame, []byte(text)) {
				return true
			}
		}
	}
	return false
}

func testErasedBytesAreGone(t *testing.T, summaryd servertest.Binary) {
	server, shard, file := summaryd.Start(t), summaryd.Start(t), newDayFile(t, 600)
	for _, node := range []*servertest.Server{server, shard} {
		output(t, summaryctl(t, node, file.update(daySpec)...))
	}
	old := snapshot(t, shard, "n")
	words(t, server, "merge n %s", old)
	server.Stop()
	if !holds(t, server.DataDir, "leaving") {
		t.Fatal("the search does not find a label value that is there")
	}

	// The erase finds rows in blocks, in a merged origin and in the log.
	server.Restart()
	output(t, summaryctl(t, server, file.update("--again")...))
	if got := run(t, server, &summaryv1.EraseCellsResponse{}, "erase", "n", "--match", `customer=~"zq-.*"`); got.GetCount() != 900 {
		t.Errorf("erased %v, want 900 rows", got)
	}
	words(t, server, "merge n %s", old)
	server.Kill()
	words(t, server, "compact --data %s", server.DataDir)
	if holds(t, server.DataDir, "leaving") || !holds(t, server.DataDir, "steady") {
		t.Error("the erased label value is still on disk, or the other is not")
	}
	server.Restart()
	words(t, server, "merge n %s", old)
	checkCount(t, server, 900)
}

func testKilledReload(t *testing.T, summaryd servertest.Binary) {
	const rows = 900_000
	server, file := summaryd.Start(t), newDayFile(t, rows)
	output(t, summaryctl(t, server, file.update(daySpec)...))
	words(t, server, "merge centre %s", snapshot(t, server, "n"))
	words(t, server, "erase n "+secondDay)

	// The proxy passes on only the start of the load, so the kill finds it unfinished.
	proxy, cutOff := startNarrowProxy(t, server.Addr, 2<<20)
	command := summaryctl(t, server, file.update("--again "+secondDay+" --addr "+proxy)...)
	mustDo(t, command.Start())
	<-cutOff
	for queryResult(t, server, "n").GetCount() == rows/3*2 {
		time.Sleep(10 * time.Millisecond)
	}
	mustDo(t, command.Process.Kill())
	_ = command.Wait()
	server.Restart()
	if queryResult(t, server, "n").GetCount() == rows {
		t.Fatal("the load ended before the kill")
	}

	words(t, server, "alter n --rollup 7d")
	output(t, summaryctl(t, server, file.update("--again "+secondDay)...))
	output(t, summaryctl(t, server, file.update("")...))
	words(t, server, "merge centre --yes %s", snapshot(t, server, "n"))
	file.checkIn(t, server, "n", "centre")
}

func checkSays(t *testing.T, server *servertest.Server, line, phrase string, want bool) {
	t.Helper()
	printed, err := summaryctl(t, server, strings.Fields(line)...).CombinedOutput()
	if err != nil || strings.Contains(string(printed), phrase) != want {
		t.Errorf("%s gave %v, %q; should it say %q: %v", line, err, printed, phrase, want)
	}
}

func checkRetention(t *testing.T, server *servertest.Server, want time.Duration) {
	t.Helper()
	spec := run(t, server, &summaryv1.GetSummaryResponse{}, "describe", "n", "--local").GetSummary().GetSpec()
	if got := spec.GetRetain().AsDuration(); got != want {
		t.Errorf("%s retains %v, want %v", server.Addr, got, want)
	}
}

// eraseEverywhere erases with --cluster, which must report that many nodes and rows.
func eraseEverywhere(t *testing.T, server *servertest.Server, flags string, nodes int, count uint64) {
	t.Helper()
	var got struct {
		Count uint64 `json:",string"`
		Nodes []struct{ Address string }
	}
	mustDo(t, json.Unmarshal([]byte(words(t, server, "erase n --cluster --json %s", flags)), &got))
	if got.Count != count || len(got.Nodes) != nodes {
		t.Errorf("erase %s gave %+v, want %d rows on %d nodes", flags, got, count, nodes)
	}
}

func testEditsOfPeers(t *testing.T, summaryd servertest.Binary) {
	addrs, file := servertest.FreeAddrs(t, 3), newDayFile(t, 540)
	nodes := summaryd.StartCluster(t, addrs, "--peer", alias(addrs[1]))
	asked := nodes[0]
	output(t, summaryctl(t, asked, file.update(daySpec+" --scatter")...))

	for range 2 {
		eraseEverywhere(t, asked, secondDay+" --dry-run", 3, 180)
		file.checkIn(t, asked, "n")
		eraseEverywhere(t, asked, secondDay, 3, 180)
		checkCount(t, asked, 360)
		for range 2 {
			output(t, summaryctl(t, asked, file.update("--scatter --again "+secondDay)...))
			file.checkIn(t, nodes[2], "n")
		}
	}

	// One node's refusal changes none.
	checkSays(t, nodes[2], "alter n --rollup 2d", "changed this node only", true)
	checkFails(t, summaryctl(t, asked, "alter", "n", "--retain", "1d", "--rollup", "3d", "--cluster"), "node "+addrs[2], "No node was changed")
	checkFails(t, summaryctl(t, asked, "alter", "n", "--retain", "1d", "--rollup", "1d:1d", "--drop-rollup", "2d", "--cluster"), "2d")
	words(t, nodes[2], "alter n --drop-rollup 2d")
	checkFails(t, summaryctl(t, asked, "alter", "n", "--retain", "1d", "--rollup", "1d:1d", "--cluster"), "540 rows", "--yes")
	checkRetention(t, asked, 0)
	checkSays(t, asked, "alter n --retain 2d --cluster", "this node only", false)
	for _, node := range nodes {
		checkRetention(t, node, 48*time.Hour)
	}

	nodes[2].Kill()
	checkFails(t, summaryctl(t, asked, "erase", "n", "--where", "customer=steady-customer", "--cluster"), addrs[2], "nothing was changed")
	nodes[2].Restart()
	file.checkIn(t, nodes[2], "n")

	words(t, nodes[1], "delete n")
	eraseEverywhere(t, nodes[1], "--match customer=~.*", 2, queryResult(t, nodes[1], "n").GetCount())
	checkCount(t, nodes[1], 0)
	checkFails(t, summaryctl(t, nodes[1], "erase", "other", "--where", "a=b", "--cluster"), "other")
}

func testEditOfAChain(t *testing.T, summaryd servertest.Binary) {
	middle := summaryd.Start(t, "--peer", summaryd.Start(t).Addr)
	first := summaryd.Start(t, "--peer", middle.Addr)
	checkFails(t, summaryctl(t, first, "erase", "n", "--where", "a=b", "--cluster"), "node "+middle.Addr+" has the peer", "nothing was changed")
}

func testEditsOnNATS(t *testing.T, summaryd servertest.Binary) {
	nats, file := natstest.StartSingle(t), newDayFile(t, 540)
	join := func(partition string) *servertest.Server {
		return summaryd.Start(t, "--nats", nats.URLs[0], "--nats-unverified", "--replicas", "1", "--partition-count", "2", "--partitions", partition)
	}
	one, other := join("0"), join("1")
	output(t, summaryctl(t, one, file.update(daySpec)...))
	for range 2 {
		eraseEverywhere(t, other, secondDay, 1, 180)
		checkCount(t, one, 360)
		for range 2 {
			output(t, summaryctl(t, one, file.update("--again "+secondDay)...))
			file.checkIn(t, other, "n")
		}
	}
	checkFails(t, summaryctl(t, one, "alter", "n", "--retain", "1d", "--rollup", "1d:1d"), "540 rows", "--yes")
	checkSays(t, one, "alter n --retain 2d", "this node only", false)
	checkRetention(t, other, 48*time.Hour)
	checkSays(t, one, "erase n --where customer=steady-customer", "this node only", false)
	other.Restart()
	checkCount(t, other, 270)
	checkCount(t, other, 0, "--match", "customer=~steady.*")
}
