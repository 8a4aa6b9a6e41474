// Package test runs the example clients, and grpcurl, against real servers.
package test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// patience bounds a wait. Only a broken client takes this long.
const patience = time.Minute

func TestClients(t *testing.T) {
	summaryd := servertest.Build(t)
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		testOwnModule(t, summaryd)
	})
	t.Run("go-grpc", func(t *testing.T) {
		t.Parallel()
		// Windows needs the suffix, and others do not mind it.
		path := filepath.Join(t.TempDir(), "client.exe")
		if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", path, "../go-grpc").CombinedOutput(); err != nil {
			t.Fatalf("build the client: %v\n%s", err, output)
		}
		testClient(t, summaryd, program{path})
	})
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		node, err := exec.LookPath("node")
		need(t, "Node.js", err)
		_, err = os.Stat("../node/node_modules")
		need(t, "npm ci in examples/node", err)
		testClient(t, summaryd, program{node, "../node/client.js"})
	})
	t.Run("grpcurl", func(t *testing.T) {
		t.Parallel()
		grpcurl, err := exec.LookPath("grpcurl")
		need(t, "grpcurl", err)
		testGrpcurl(t, summaryd, program{grpcurl, "-plaintext"})
	})
}

func testClient(t *testing.T, summaryd servertest.Binary, client program) {
	const rows = 20_050
	path, medians := writeRequests(t, "requests.csv", rows)
	report := func(offset, merged uint64) string {
		return fmt.Sprintf("started at offset %d, added %d rows\n%smerged: the target has %d rows\n", offset, rows-offset, medians, merged)
	}

	t.Run("run twice", func(t *testing.T) {
		source, target := summaryd.Start(t), summaryd.Start(t)
		// The target has rows of its own, which the merge must add to.
		own, _ := writeRequests(t, "own.csv", 7)
		client.output(t, target.Addr, target.Addr, own)
		expect(t, client.output(t, source.Addr, target.Addr, path), report(0, rows+7))
		expect(t, client.output(t, source.Addr, target.Addr, path), report(rows, rows+7))
		expect(t, count(t, source), rows)
		expect(t, count(t, target), rows+7)
	})

	t.Run("server killed mid-stream", func(t *testing.T) {
		source, target := summaryd.Start(t), summaryd.Start(t)
		// A row takes over 10 bytes, so fewer than half get through.
		addr, cut := stallingRelay(t, source.Addr, 5*rows)
		var stdout, stderr strings.Builder
		command := client.command(t, addr, target.Addr, path)
		command.Stdout, command.Stderr = &stdout, &stderr
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(patience); count(t, source) == 0; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("no row arrived")
			}
		}
		source.Restart()
		kept := count(t, source)
		cut()
		if err := command.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		if kept == 0 || kept >= rows {
			t.Errorf("the server came back with %d of %d rows, so it was not killed mid-stream", kept, rows)
		}
		expect(t, stdout.String(), report(kept, rows))
		expect(t, count(t, source), rows)
		expect(t, count(t, target), rows)
	})

	t.Run("token", func(t *testing.T) {
		const token = "0123456789abcdef0123456789abcdef"
		addr := summaryd.Start(t, "--tokens", writeFile(t, "tokens", "write "+token+"\n")).Addr
		expectFailure(t, client.command(t, addr, addr, path), "needs a token")
		command := client.command(t, addr, addr, path)
		command.Env = append(command.Env, "SUMMARYD_TOKEN="+token)
		expect(t, output(t, command), report(0, rows))
	})

	t.Run("refusals", func(t *testing.T) {
		source, target := summaryd.Start(t), summaryd.Start(t)
		bad := writeFile(t, "bad.csv", "region,ms\neu,1\neu,\n")
		expectFailure(t, client.command(t, source.Addr, target.Addr, bad), `row 2: "" is not a number`)
		expect(t, count(t, source), 0)

		other := &pb.CreateSummaryRequest{Name: "latency", Spec: &pb.Spec{Kind: &pb.Spec_Stats{Stats: &pb.StatsOptions{}}}}
		if _, err := pb.NewSummaryServiceClient(dial(t, target)).CreateSummary(t.Context(), other); err != nil {
			t.Fatal(err)
		}
		expectFailure(t, client.command(t, source.Addr, target.Addr, path), "stats")
		expect(t, count(t, target), 0)
	})
}

// need skips the test if err says that something is missing. Where CI is set, it fails instead.
func need(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s: %v", what, err)
	}
	t.Skipf("this test needs %s: %v", what, err)
}

// writeRequests writes a seeded file, and returns the lines that a client should print of it.
func writeRequests(t *testing.T, name string, rows int) (path, medians string) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString("ms,region\n")
	latencies := map[string][]int{}
	for range rows {
		region, ms := []string{"asia", "eu", "us"}[random.IntN(3)], random.IntN(1_000_000)
		latencies[region] = append(latencies[region], ms)
		fmt.Fprintf(&text, "%d,%s\n", ms, region)
	}
	for _, region := range slices.Sorted(maps.Keys(latencies)) {
		sorted := slices.Sorted(slices.Values(latencies[region]))
		n := len(sorted)
		medians += fmt.Sprintf("%q: %d rows, median %.2f ms\n", region, n, float64(sorted[(n-1)/2]+sorted[n/2])/2)
	}
	return writeFile(t, name, text.String()), medians
}

func writeFile(t *testing.T, name, text string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// program is a command and its first arguments.
type program []string

func (p program) command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, p[0], slices.Concat(p[1:], args)...)
	command.Env = append(os.Environ(), "SUMMARYD_TOKEN=")
	return command
}

func (p program) output(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, p.command(t, args...))
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return string(stdout)
}

// expectFailure checks that a client gives up at once, and says why.
func expectFailure(t *testing.T, command *exec.Cmd, cause string) {
	t.Helper()
	text, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != 1 || !strings.Contains(string(text), cause) || strings.Contains(string(text), "retrying") {
		t.Errorf("want status 1 and %q with no retry, got %v:\n%s", cause, err, text)
	}
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func dial(t *testing.T, server *servertest.Server) *grpc.ClientConn {
	conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// count returns how many rows a server holds.
func count(t *testing.T, server *servertest.Server) (rows uint64) {
	t.Helper()
	conn := dial(t, server)
	defer conn.Close()
	list, err := pb.NewSummaryServiceClient(conn).ListSummaries(t.Context(), &pb.ListSummariesRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, summary := range list.GetSummaries() {
		rows += summary.GetCount()
	}
	return rows
}
