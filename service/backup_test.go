package service_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func (n *node) startBackup() summaryv1.AdminService_BackupClient {
	stream, err := summaryv1.NewAdminServiceClient(n.conn).Backup(n.t.Context(), &summaryv1.BackupRequest{})
	must(n.t, err)
	return stream
}

func readBackup(t tester, stream summaryv1.AdminService_BackupClient) (backup []byte, damaged []string) {
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return backup, damaged
		}
		must(t, err)
		backup, damaged = append(backup, piece.GetChunk()...), append(damaged, piece.GetDamaged()...)
	}
}

func (n *node) backup() []byte {
	backup, _ := readBackup(n.t, n.startBackup())
	return backup
}

func startRestored(t tester, backup []byte, peers ...string) *node {
	dir := tempDir(t)
	_, err := service.Restore(bytes.NewReader(backup), dir)
	must(t, err)
	return startWith(t, service.Config{DataDir: dir, Peers: peers})
}

// spoil changes a text wherever it stands in the files of a stopped node.
func (n *node) spoil(text string) {
	paths, err := filepath.Glob(filepath.Join(n.config.DataDir, "*"))
	must(n.t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(n.t, err)
		must(n.t, os.WriteFile(path, bytes.ReplaceAll(data, []byte(text), []byte(strings.Repeat("?", len(text)))), 0o600))
	}
}

func TestARestoreHasEveryKindAsItWas(t *testing.T) {
	n := start(t)
	for _, k := range kinds {
		name := strings.ReplaceAll(k.name, " ", "-")
		n.update(name, "spec{"+k.spec+"} batch{"+k.sevens(3)+"}")
		n.merge(name, n.snapshotOf(k.spec, k.sevens(2)))
	}
	n.create("empty", `stats{}`)
	restored := startRestored(t, n.backup())
	wantEqual(t, restored.snapshots(), n.snapshots())
	wantEqual(t, startRestored(t, restored.backup()).snapshots(), n.snapshots())
}

func TestARestoreCountsNothingTwice(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{}} batch{rows:1} request_id:"r"`)
	n.update("s", `batch{rows:10} producer:"p"`)
	restored := startRestored(t, n.backup())
	n.update("s", `batch{rows:100} producer:"p" offset:10`)

	wantEqual(t, restored.update("s", `batch{rows:1} request_id:"r"`).GetRepeated(), 1)
	restored.update("s", `batch{rows:1000} producer:"q"`)
	restored.merge("s", n.serialize("s"))
	wantEqual(t, restored.update("s", `batch{rows:100} producer:"p" offset:10`).GetRepeated(), 100)
	n.merge("s", restored.serialize("s"))
	restored.crash()
	restored.wantCount("s", 1111)
	n.wantCount("s", 1111)
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	n, dir := start(t), tempDir(t)
	n.update("s", `spec{exact{}} batch{values:[1, 2]} request_id:"r"`)
	backup := n.backup()
	newer := slices.Clone(backup)
	newer[len("SUMMARYB")]++
	cases := map[string]string{string(newer): "upgrade summaryd", string(backup) + "x": "bytes follow its end"}
	for at := 10; at < len(backup); at += 23 {
		flipped := slices.Clone(backup)
		flipped[at] ^= 4
		cases[string(flipped)], cases[string(backup[:at])] = "damaged", "cut short"
	}
	for data, phrase := range cases {
		_, err := service.Restore(strings.NewReader(data), dir)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), phrase) || len(left) > 0 {
			t.Errorf("got %v and left %v, want %q and nothing", err, left, phrase)
		}
	}
}

func TestADamagedSummaryIsSetAside(t *testing.T) {
	n := start(t)
	n.update("good", `spec{stats{}} batch{rows:5}`)
	n.update("bad", `spec{hybrid{}} batch{items:"a-rare-item"}`)
	snapshot := n.serialize("bad")
	n.stop()
	n.spoil("a-rare-item")
	n.open()

	wantFault(t, errorOf(n.tryQuery("bad", "")), fault.DataLoss, "summary bad is damaged", "checksum")
	wantFault(t, errorOf(n.tryUpdate("bad", `spec{hybrid{}} batch{items:"x"}`)), fault.DataLoss)
	wantFault(t, errorOf(n.tryCreate("bad", `hybrid{}`)), fault.DataLoss)
	wantFault(t, errorOf(n.tryMerge("bad", snapshot)), fault.DataLoss)
	n.update("good", `batch{rows:1}`)
	backup, damaged := readBackup(t, n.startBackup())
	wantEqual(t, damaged, []string{"bad"})
	startRestored(t, backup).wantCount("good", 6)

	n.delete("bad")
	n.merge("bad", snapshot)
	n.crash()
	n.wantCount("bad", 1)
	n.wantCount("good", 6)
}

func TestCheckRefusesWhatOpenRefuses(t *testing.T) {
	for _, text := range []string{"only-in-the-log", "kid"} { // The second is the key of the node's id.
		n := start(t)
		n.update("s", `spec{hybrid{}} batch{items:"only-in-the-log"}`)
		n.update("s", `batch{items:"the last record would pass for a torn one"}`)
		n.config = n.copyData()
		n.spoil(text)
		_, checked := service.Check(n.config.DataDir)
		_, opened := service.Open(n.config)
		for _, err := range []error{checked, opened} {
			if err == nil || !strings.Contains(err.Error(), "restore from a backup") {
				t.Errorf("%s: got %v", text, err)
			}
		}
	}
}

func TestAStuckReaderStallsNoWriter(t *testing.T) {
	const values = 500_000 // Their 4 MB are far more than a client takes in without reading.
	n := start(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	n.create("s", `exact{}`)
	write := func() {
		_, err := n.Update(ctx, &summaryv1.UpdateRequest{Name: "s", Batch: &summaryv1.Batch{Values: make([]float64, values)}})
		must(t, err)
	}
	write()
	backup := n.startBackup()
	first, err := backup.Recv()
	must(t, err)
	snapshot, err := n.Serialize(ctx, &summaryv1.SerializeRequest{Name: "s"})
	must(t, err)
	_, err = snapshot.Recv()
	must(t, err)

	// Large answers fill the way back, and this stream's acknowledgements are never read.
	const unread = 40
	updates, err := n.UpdateStream(ctx)
	must(t, err)
	for range unread {
		must(t, updates.Send(&summaryv1.UpdateStreamRequest{Update: &summaryv1.UpdateRequest{
			Name: "s", Batch: &summaryv1.Batch{Values: []float64{0}}, Query: &summaryv1.QueryRequest{Quantiles: make([]float64, 10_000)},
		}}))
	}
	write()
	for n.describe("s").GetCount() < 2*values+unread {
		must(t, ctx.Err())
		time.Sleep(time.Millisecond)
	}
	n.delete("s")

	rest, _ := readBackup(t, backup)
	startRestored(t, slices.Concat(first.GetChunk(), rest)).wantCount("s", values)
}

func TestMemoryBudget(t *testing.T) {
	const budget = 1 << 20
	n := startWith(t, service.Config{MaxMemory: budget})
	n.create("s", `exact{}`)
	update := func(n *node, values int) error {
		return errorOf(n.Update(t.Context(), &summaryv1.UpdateRequest{Name: "s", Batch: &summaryv1.Batch{Values: make([]float64, values)}}))
	}
	fill := func() (taken uint64) {
		for ; taken < budget; taken += 5000 {
			if err := update(n, 5000); err != nil {
				wantFault(t, err, fault.LimitExceeded, "budget of 1 MiB", "--max-memory")
				break
			}
		}
		return taken
	}
	taken := fill()
	if used := n.describe("s").GetMemoryBytes(); used < budget*3/4 || used > budget*5/4 {
		t.Errorf("rows were refused at %d bytes", used)
	}
	wantFault(t, errorOf(n.tryMerge("copy", n.serialize("s"))), fault.LimitExceeded, "--max-memory")
	n.crash()
	wantEqual(t, fill(), 0)
	n.wantCount("s", taken)

	n.delete("s")
	large := startWith(t, service.Config{InMemory: true})
	large.create("s", `exact{}`)
	must(t, update(large, budget/4))
	wantFault(t, errorOf(n.tryMerge("s", large.serialize("s"))), fault.LimitExceeded, "whole memory budget")
	n.create("s", `exact{}`)
	wantEqual(t, fill(), taken)
}

func TestAnUpdateWhoseQueryFailsSaysThatItWasApplied(t *testing.T) {
	n := start(t)
	err := errorOf(n.tryUpdate("s", `spec{stats{} bin:1} batch{bins:[0, 1e9]} query{interval{}}`))
	wantEqual(t, wantFault(t, err, fault.LimitExceeded, "the batch was applied")["applied"], "1")
	n.crash()
	n.wantCount("s", 2)
}
