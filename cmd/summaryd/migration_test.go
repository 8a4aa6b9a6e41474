//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/service"
)

var oldFile = flag.String("old-file", "../../service/testdata/golden/2026-12/summaryd.db.gz", "the gzipped data file of format 1 that TestFaults/KillsInMigration opens")

func testKillsInTheMigration(t *testing.T, summaryd servertest.Binary) {
	packed, err := os.ReadFile(*oldFile)
	check(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	old, err := io.ReadAll(unpacked)
	check(t, err)
	dir := t.TempDir()
	path := filepath.Join(dir, "summaryd.db")
	check(t, os.WriteFile(path, old, 0o600))
	want, took := openAndSerialize(t, dir)

	random := rand.New(rand.NewPCG(*killSeed, 2))
	for round := range *kills {
		check(t, os.RemoveAll(dir))
		check(t, os.Mkdir(dir, 0o700))
		check(t, os.WriteFile(path, old, 0o600))
		check(t, os.Chtimes(path, time.Time{}, time.Unix(0, 0)))
		written := func() bool {
			info, err := os.Stat(path)
			return err == nil && info.ModTime().Unix() > 0
		}
		killOnceReady(t, summaryd, dir, written, within(random, took))
		if got, _ := openAndSerialize(t, dir); !maps.Equal(got, want) {
			t.Fatalf("round %d: the summaries differ from those of a migration with no kill", round)
		}
	}
}

// killOnceReady starts a server, and kills it some time after a condition holds.
func killOnceReady(t *testing.T, summaryd servertest.Binary, dir string, ready func() bool, delay time.Duration) {
	process := exec.CommandContext(t.Context(), string(summaryd), "--listen", "127.0.0.1:0", "--http", "off", "--data", dir)
	check(t, process.Start())
	for start := time.Now(); !ready() && time.Since(start) < time.Minute; {
		time.Sleep(50 * time.Microsecond)
	}
	time.Sleep(delay)
	check(t, process.Process.Kill())
	if err := process.Wait(); process.ProcessState.Exited() {
		t.Fatalf("summaryd ended by itself: %v", err)
	}
}

// openAndSerialize returns each summary's snapshot, and how long the directory took to open.
func openAndSerialize(t *testing.T, dir string) (map[string]string, time.Duration) {
	start := time.Now()
	opened, err := service.Open(service.Config{DataDir: dir})
	took := time.Since(start)
	check(t, err)
	conn, err := opened.Dial()
	check(t, err)
	defer func() { check(t, errors.Join(conn.Close(), opened.Close())) }()
	client, snapshots := summaryv1.NewSummaryServiceClient(conn), map[string]string{}
	list, err := client.ListSummaries(t.Context(), &summaryv1.ListSummariesRequest{})
	check(t, err)
	for _, summary := range list.GetSummaries() {
		stream, err := client.Serialize(t.Context(), &summaryv1.SerializeRequest{Name: summary.GetName()})
		for err == nil {
			var piece *summaryv1.SerializeResponse
			piece, err = stream.Recv()
			snapshots[summary.GetName()] += string(piece.GetChunk())
		}
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	return snapshots, took
}
