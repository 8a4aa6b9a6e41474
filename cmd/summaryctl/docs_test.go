package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/internal/servertest"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ (?:go run \./cmd/)?`)
	// Origin ids are random, and sizes in memory differ by platform.
	unsteady = regexp.MustCompile(`\b[0-9a-f]{32}\b| +[0-9.]+ KiB`)
)

// testDocs runs the console blocks of each page, in order, against a new server. A page shows what
// its commands write to standard output.
func testDocs(t *testing.T, summaryd servertest.Binary) {
	for _, page := range []string{"README.md", "docs/cli.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			server, dir := summaryd.Start(t), t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
				t.Fatal(err)
			}
			for _, step := range consoleSteps(t, filepath.Join("../..", page)) {
				line, want, _ := strings.Cut(step, "\n")
				args, ok := strings.CutPrefix(line, "summaryctl ")
				if !ok {
					t.Fatalf("%q is not a summaryctl command", line)
				}
				command := summaryctl(t, server, strings.Fields(args)...)
				command.Dir = dir
				if diff := cmp.Diff(steady(want), steady(output(t, command))); diff != "" {
					t.Errorf("%s (-page +got):\n%s", line, diff)
				}
			}
		})
	}
}

// consoleSteps returns each command of a page, followed by the lines that it prints.
func consoleSteps(t *testing.T, path string) (steps []string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range consoleBlock.FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1) {
		steps = append(steps, prompt.Split(block[1], -1)[1:]...)
	}
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	return steps
}

// steady takes out what differs from run to run.
func steady(text string) string {
	return unsteady.ReplaceAllString(strings.TrimRight(text, "\n"), "*")
}
