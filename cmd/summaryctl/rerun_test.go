package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// TestRerun runs the same update again, after a kill and after each kind of restore.
func TestRerun(t *testing.T) {
	t.Parallel()
	summaryd := servertest.Build(t)
	for name, test := range map[string]func(*testing.T, servertest.Binary){
		"Killed":          testKilledLoad,
		"Restored":        testLoadAfterRestore,
		"RestoredOne":     testLoadAfterRestoreOfOneSummary,
		"RestoredByPeers": testLoadThatAPeerMerged,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, summaryd)
		})
	}
}

// numberFile is a file of the numbers from 1.
type numberFile struct {
	path string
	rows int
}

func newNumberFile(t *testing.T, rows int) *numberFile {
	f := &numberFile{path: filepath.Join(t.TempDir(), "numbers.txt")}
	f.grow(t, rows)
	return f
}

func (f *numberFile) grow(t *testing.T, rows int) {
	var text strings.Builder
	for range rows {
		f.rows++
		fmt.Fprintln(&text, f.rows)
	}
	file, err := os.OpenFile(f.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	mustDo(t, err)
	defer file.Close()
	_, err = file.WriteString(text.String())
	mustDo(t, err)
}

// load loads the file into a summary with no --producer, and into another with one.
func (f *numberFile) load(t *testing.T, server *servertest.Server) {
	t.Helper()
	output(t, summaryctl(t, server, "update", "plain", f.path, "--kind", "stats"))
	output(t, summaryctl(t, server, "update", "named", f.path, "--kind", "stats", "--producer", "p"))
}

func (f *numberFile) checkIn(t *testing.T, server *servertest.Server, names ...string) {
	t.Helper()
	for _, name := range names {
		rows := float64(f.rows)
		if got := queryResult(t, server, name); got.GetCount() != uint64(f.rows) || got.GetStats().GetSum() != rows*(rows+1)/2 {
			t.Errorf("%s has %v, want the numbers 1 to %d", name, got, f.rows)
		}
	}
}

func testKilledLoad(t *testing.T, summaryd servertest.Binary) {
	server, file := summaryd.Start(t), newNumberFile(t, 2_000_000)
	output(t, summaryctl(t, server, "create", "n", "stats"))
	client := summaryv1.NewSummaryServiceClient(dial(t, server))
	count := func() uint64 {
		reply, err := client.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "n"})
		mustDo(t, err)
		return reply.GetSummary().GetCount()
	}
	// The proxy passes on only the start of the load, so the kill finds it unfinished.
	proxy, cutOff := startNarrowProxy(t, server.Addr, 4<<20)
	command := summaryctl(t, server, "update", "n", file.path, "--addr", proxy)
	mustDo(t, command.Start())
	<-cutOff
	for count() == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	mustDo(t, command.Process.Kill())
	_ = command.Wait()
	server.Restart()
	if got := queryResult(t, server, "n").GetCount(); got == 0 || got >= uint64(file.rows) {
		t.Fatalf("the killed load left %d rows", got)
	}
	for range 2 {
		output(t, summaryctl(t, server, "update", "n", file.path))
		file.checkIn(t, server, "n")
	}
}

// startNarrowProxy passes so many bytes of one connection on to a server, and then closes cutOff.
func startNarrowProxy(t *testing.T, target string, limit int64) (addr string, cutOff <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	mustDo(t, err)
	server, err := net.Dial("tcp", target)
	mustDo(t, err)
	t.Cleanup(func() { server.Close() })
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer listener.Close()
		client, err := listener.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		}()
		if _, err := io.CopyN(server, client, limit); err != nil {
			t.Error(err)
		}
	}()
	return listener.Addr().String(), done
}

func backUp(t *testing.T, server *servertest.Server) (path string) {
	path = filepath.Join(t.TempDir(), "backup")
	output(t, summaryctl(t, server, "backup", "-o", path))
	return path
}

// restoreInPlace replaces a server's directory with a backup.
func restoreInPlace(t *testing.T, server *servertest.Server, backup string) {
	server.Stop()
	mustDo(t, os.RemoveAll(server.DataDir))
	output(t, summaryctl(t, server, "restore", backup, "--data", server.DataDir))
	server.Restart()
}

func testLoadAfterRestore(t *testing.T, summaryd servertest.Binary) {
	server, file := summaryd.Start(t), newNumberFile(t, 1000)
	file.load(t, server)
	backup := backUp(t, server)
	file.grow(t, 10)
	file.load(t, server)
	restoreInPlace(t, server, backup)
	for range 2 {
		file.load(t, server)
		file.checkIn(t, server, "plain", "named")
	}
}

func testLoadAfterRestoreOfOneSummary(t *testing.T, summaryd servertest.Binary) {
	server, file := summaryd.Start(t), newNumberFile(t, 1000)
	file.load(t, server)
	scratch := t.TempDir()
	output(t, summaryctl(t, server, "restore", backUp(t, server), "--data", scratch))
	file.grow(t, 10)
	for _, name := range []string{"plain", "named"} {
		output(t, summaryctl(t, server, "delete", name))
		merge := summaryctl(t, server, "merge", name, "-")
		merge.Stdin = strings.NewReader(output(t, summaryctl(t, server, "--data", scratch, "serialize", name, "-o", "-")))
		output(t, merge)
	}
	file.load(t, server)
	file.checkIn(t, server, "plain", "named")
}

func testLoadThatAPeerMerged(t *testing.T, summaryd servertest.Binary) {
	nodes := summaryd.StartCluster(t, servertest.FreeAddrs(t, 2))
	server, peer, file := nodes[0], nodes[1], newNumberFile(t, 1000)
	output(t, summaryctl(t, server, "create", "plain", "stats"))
	backup := backUp(t, server)
	file.load(t, server)
	output(t, summaryctl(t, peer, "merge", "plain", "--from-peers"))
	output(t, summaryctl(t, peer, "merge", "named", "--from-peers"))
	restoreInPlace(t, server, backup)
	// The other summary is left for the server to fetch by itself.
	output(t, summaryctl(t, server, "merge", "named", "--from-peers"))
	file.grow(t, 10)
	file.load(t, server)
	file.checkIn(t, server, "plain", "named")
	file.checkIn(t, peer, "plain", "named")
}
