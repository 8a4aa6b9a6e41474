package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// testOwnModule builds the Go example as a module of its own, which may import nothing internal.
func testOwnModule(t *testing.T, summaryd servertest.Binary) {
	const module = "github.com/summaryd/summaryd"
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, name := range []string{"examples/go/main.go", "go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(root, name))
		// With the checkout's own requirements, nothing needs to be fetched.
		if name == "go.mod" {
			text = fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", strings.Replace(string(text), module, "example.com/shop", 1), module, root)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(name)), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	server := summaryd.Start(t)
	run := exec.CommandContext(t.Context(), "go", "run", ".")
	run.Dir, run.Env = dir, append(os.Environ(), "SUMMARYD_ADDR="+server.Addr, "SUMMARYD_TOKEN=")
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	reply, err := pb.NewSummaryServiceClient(dial(t, server)).GetSummary(t.Context(), &pb.GetSummaryRequest{Name: "shop-latency"})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, reply.GetSummary().GetCount(), 1000)
}
