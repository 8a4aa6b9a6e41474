package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

var syncKills = flag.Int("sync-kills", 4, "how often the test of sync kills a node")

// fleet is an edge that keeps an hour, a centre that keeps all, and a file that grows.
type fleet struct {
	t            *testing.T
	edge, centre *servertest.Server
	path         string
	// sums has the true sum of each host's values.
	sums map[string]float64
	rows int
}

func (f *fleet) grow() {
	file, err := os.OpenFile(f.path, os.O_APPEND|os.O_WRONLY, 0)
	mustDo(f.t, err)
	defer file.Close()
	for range 100 {
		f.rows++
		host := fmt.Sprint("host-", f.rows%5)
		f.sums[host] += float64(f.rows)
		fmt.Fprintf(file, "%d,%s\n", f.rows, host)
	}
}

func (f *fleet) load() {
	words(f.t, f.edge, "update n %s --value n --kind stats --label host --bucket 1s --retain 1h", f.path)
}

func (f *fleet) sumsAt(server *servertest.Server) map[string]float64 {
	sums := map[string]float64{}
	for _, result := range run(f.t, server, &summaryv1.QueryResponse{}, "query", "n", "--by", "host").GetResults() {
		sums[result.GetLabels()["host"]] = result.GetStats().GetSum()
	}
	return sums
}

func (f *fleet) wantTruth(event string) {
	f.t.Helper()
	if got := f.sumsAt(f.centre); fmt.Sprint(got) != fmt.Sprint(f.sums) {
		f.t.Fatalf("after %s the centre has %v, want %v", event, got, f.sums)
	}
}

func (f *fleet) syncAndWantTruth(event string) {
	f.t.Helper()
	words(f.t, f.edge, "sync --now")
	f.wantTruth(event)
}

func (f *fleet) await(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (f *fleet) edgeMetrics() string {
	addresses := regexp.MustCompile(`msg=serving .*\bhttp=(\S+)`).FindAllStringSubmatch(f.edge.Log(), -1)
	reply, err := http.Get("http://" + addresses[len(addresses)-1][1] + "/metrics")
	mustDo(f.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	mustDo(f.t, err)
	return string(text)
}

// addExpiringRow gives the edge a row that is about to expire, and waits until it has.
func (f *fleet) addExpiringRow() {
	client := summaryv1.NewSummaryServiceClient(dial(f.t, f.edge))
	f.await("the edge to take an old row", func() bool {
		reply, err := client.Update(f.t.Context(), &summaryv1.UpdateRequest{Name: "n", Batch: &summaryv1.Batch{
			Values: []float64{7}, TimesUnixMs: []int64{time.Now().Add(-time.Hour).UnixMilli()},
			Labels: []*summaryv1.LabelColumn{{Name: "host", Values: []string{"old"}}},
		}})
		mustDo(f.t, err)
		return reply.GetAccepted() == 1
	})
	f.sums["old"] = 7
	f.await("the row to expire", func() bool { return f.sumsAt(f.edge)["old"] == 0 })
}

func testSync(t *testing.T, summaryd servertest.Binary) {
	f := &fleet{t: t, centre: summaryd.Start(t), path: filepath.Join(t.TempDir(), "rows.csv"), sums: map[string]float64{}}
	f.edge = summaryd.Start(t, "--upstream", f.centre.Addr, "--sync-every", "5ms", "--node-name", "edge-7", "--http", "127.0.0.1:0")
	mustDo(t, os.WriteFile(f.path, []byte("n,host\n"), 0o600))
	f.grow()
	f.load()
	f.await("a round", func() bool {
		return run(t, f.edge, &summaryv1.ListUpstreamsResponse{}, "sync").GetUpstreams()[0].GetSummariesBehind() == 0
	})
	f.wantTruth("a round that nobody asked for")
	if description := words(t, f.centre, "describe n"); !strings.Contains(description, "edge-7") {
		t.Errorf("describe does not name the edge:\n%s", description)
	}

	for i := range *syncKills {
		f.grow()
		f.load()
		time.Sleep(time.Duration(i%7) * time.Millisecond) // The kill comes before, during or after a push.
		[]*servertest.Server{f.edge, f.centre}[i%2].Restart()
		f.syncAndWantTruth("a kill")
	}

	f.centre.Kill()
	f.addExpiringRow()
	if text, err := summaryctl(t, f.edge, "sync", "--now").CombinedOutput(); err == nil || !strings.Contains(string(text), "Sync to "+f.centre.Addr+" failed") {
		t.Errorf("sync --now with the centre down: %v\n%s", err, text)
	}
	if text, err := summaryctl(t, f.edge, "sync").Output(); err == nil || !regexp.MustCompile(`LAG .*ERROR\n\S+ +\d+\w* +1 `).Match(text) {
		t.Errorf("sync with the centre down: %v\n%s", err, text)
	}
	label := `{upstream="` + f.centre.Addr + `"}`
	for _, want := range []string{"summaryd_sync_failing" + label + " 1", "summaryd_sync_lag_seconds" + label, "summaryd_sync_error_info{error="} {
		if !strings.Contains(f.edgeMetrics(), want) {
			t.Errorf("/metrics lacks %s", want)
		}
	}
	f.edge.Kill()
	words(t, f.edge, "compact --data %s", f.edge.DataDir)
	dir := f.edge.DataDir
	impatient := summaryd.Start(t, "--upstream", f.centre.Addr, "--data", dir, "--drain", "50ms")
	if status := impatient.Terminate(); status != 1 || !strings.Contains(impatient.Log(), "may lack rows of 1 summaries") {
		t.Errorf("with the centre down the edge exited with %d", status)
	}
	f.centre.Restart()
	f.edge = summaryd.Start(t, "--upstream", f.centre.Addr, "--data", dir, "--sync-every", "1h", "--drain", "1m")
	f.edge.DataDir = dir
	f.syncAndWantTruth("an outage")

	backup := filepath.Join(t.TempDir(), "backup")
	words(t, f.edge, "backup -o %s", backup)
	f.grow()
	f.load()
	f.edge.Stop()
	f.wantTruth("a SIGTERM")

	mustDo(t, os.RemoveAll(f.edge.DataDir))
	words(t, f.edge, "restore %s --data %s", backup, f.edge.DataDir)
	f.edge.Restart()
	f.grow()
	f.load()
	f.syncAndWantTruth("a restore")

	words(t, f.edge, "erase n --where host=host-1")
	words(t, f.centre, "erase n --where host=host-2")
	delete(f.sums, "host-1")
	delete(f.sums, "host-2")
	f.syncAndWantTruth("two erases")
	f.grow()
	f.load()
	f.syncAndWantTruth("more rows of what was erased")
	delete(f.sums, "old")
	if got := f.sumsAt(f.edge); fmt.Sprint(got) != fmt.Sprint(f.sums) {
		t.Errorf("the edge has %v, want %v", got, f.sums)
	}
}
