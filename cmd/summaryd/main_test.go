package main

import (
	"debug/buildinfo"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

func TestProcess(t *testing.T) {
	summaryd := servertest.Build(t)
	for name, test := range map[string]func(*testing.T, servertest.Binary){
		"Signals":            testSignals,
		"Health":             testHealth,
		"WrongFlags":         testWrongFlags,
		"InUse":              testInUse,
		"Gzip":               testGzip,
		"UnitRestartsACrash": testUnitRestartsACrash,
		"Help":               testHelp,
		"Version":            testVersion,
	} {
		t.Run(name, func(t *testing.T) { test(t, summaryd) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, server *servertest.Server) summaryv1.SummaryServiceClient {
	conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return summaryv1.NewSummaryServiceClient(conn)
}

// runToEnd runs a summaryd that is not expected to serve, in the given directory.
func runToEnd(t *testing.T, summaryd servertest.Binary, dir string, args ...string) (status int, stdout, stderr string) {
	var out, log strings.Builder
	command := exec.CommandContext(t.Context(), string(summaryd), append([]string{"--listen", "127.0.0.1:0", "--http", "off"}, args...)...)
	command.Dir, command.Stdout, command.Stderr = dir, &out, &log
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(t, err)
	}
	return command.ProcessState.ExitCode(), out.String(), log.String()
}

func testSignals(t *testing.T, summaryd servertest.Binary) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send these signals")
	}
	server := summaryd.Start(t)
	for i, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		_, err := dial(t, server).Update(t.Context(), &summaryv1.UpdateRequest{
			Name: "n", Spec: &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}},
			Batch: &summaryv1.Batch{Values: []float64{3, 4}},
		})
		check(t, err)
		server.StopWith(signal)
		if log := server.Log(); !strings.HasSuffix(log, "msg=stopped\n") || strings.Contains(log, "level=ERROR") {
			t.Errorf("%v: the log does not show a clean stop", signal)
		}
		server.Restart()
		answer, err := dial(t, server).Query(t.Context(), &summaryv1.QueryRequest{Name: "n"})
		check(t, err)
		if got, want := answer.GetResults()[0].GetStats().GetSum(), float64(7*(i+1)); got != want {
			t.Errorf("%v: the sum is %v, want %v", signal, got, want)
		}
	}
}

func testHealth(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t, "--http", "127.0.0.1:0")
	addr := regexp.MustCompile(`\bhttp=(\S+)`).FindStringSubmatch(server.Log())[1]
	response, err := http.Get("http://" + addr + "/healthz")
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK || string(body) != "ok\n" {
		t.Errorf("got %s, %q", response.Status, body)
	}
}

// testGzip needs a process: importing gzip here would register it for a server in this one too.
func testGzip(t *testing.T, summaryd servertest.Binary) {
	client := dial(t, summaryd.Start(t))
	request := &summaryv1.UpdateRequest{
		Name: "n", Spec: &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}},
		Batch: &summaryv1.Batch{Values: []float64{3, 4}}, Query: &summaryv1.QueryRequest{},
	}
	reply, err := client.Update(t.Context(), request, grpc.UseCompressor(gzip.Name))
	check(t, err)
	if sum := reply.GetAnswer().GetResults()[0].GetStats().GetSum(); sum != 7 {
		t.Errorf("the sum is %v, want 7", sum)
	}
	request.Batch.Values = make([]float64, 3<<20)
	if _, err := client.Update(t.Context(), request, grpc.UseCompressor(gzip.Name)); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("24 MiB of packed zeros gave %v, want the limit on a message", err)
	}
}

func testWrongFlags(t *testing.T, summaryd servertest.Binary) {
	for args, want := range map[string]string{
		"--frobnicate":           "unknown flag: --frobnicate",
		"query":                  "commands belong to summaryctl",
		"--data=":                "--data needs a directory",
		"--max-cells 0":          "at least 1",
		"--max-cells many":       "--max-cells",
		"--peer 127.0.0.1":       "HOST:PORT",
		"--peer-dns localhost:0": "--cluster-size",
		"--cluster-size -1":      "--cluster-size",
	} {
		dir := t.TempDir()
		status, stdout, stderr := runToEnd(t, summaryd, dir, strings.Fields(args)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: got status %d, %q, %q; want 2 and %q", args, status, stdout, stderr, want)
		}
		if made, err := os.ReadDir(dir); err != nil || len(made) > 0 {
			t.Errorf("%s: it left %v, %v", args, made, err)
		}
	}
}

func testInUse(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t)
	for flag, value := range map[string]string{"--listen": server.Addr, "--http": server.Addr, "--data": server.DataDir} {
		if status, _, stderr := runToEnd(t, summaryd, t.TempDir(), flag, value); status != 1 || !strings.Contains(stderr, value) {
			t.Errorf("%s: got status %d, %q; want 1 and a message that names %s", flag, status, stderr, value)
		}
	}
}

// testHelp also holds the manual to the flags in the help.
func testHelp(t *testing.T, summaryd servertest.Binary) {
	status, help, stderr := runToEnd(t, summaryd, t.TempDir(), "--help")
	flags := regexp.MustCompile(`--[a-z-]+`).FindAllString(help, -1)
	if status != 0 || stderr != "" || len(flags) == 0 {
		t.Fatalf("got status %d, %q, %q", status, help, stderr)
	}
	var manual []byte
	for _, page := range []string{"operations.md", "jetstream.md", "security.md", "sync.md"} {
		text, err := os.ReadFile("../../docs/" + page)
		check(t, err)
		manual = append(manual, text...)
	}
	for _, flag := range flags {
		if !regexp.MustCompile("`" + flag + "[ `]").Match(manual) {
			t.Errorf("the manual leaves out %s", flag)
		}
	}
}

func testVersion(t *testing.T, summaryd servertest.Binary) {
	build, err := buildinfo.ReadFile(string(summaryd))
	check(t, err)
	if status, got, stderr := runToEnd(t, summaryd, t.TempDir(), "--version"); status != 0 || got != "summaryd version "+build.Main.Version+"\n" {
		t.Errorf("got status %d, %q, %q for %s", status, got, stderr, build.Main.Version)
	}
}
