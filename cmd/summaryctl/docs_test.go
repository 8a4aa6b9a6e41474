package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/internal/servertest"
)

// defaultAddr is where a page's summaryctl looks for a server.
const defaultAddr = "127.0.0.1:7470"

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ (?:go run \./cmd/)?`)
	loopback     = regexp.MustCompile(`127\.0\.0\.1:\d+`)
	// Ids are random, sizes differ by platform, and round trips vary.
	unsteady = regexp.MustCompile(`\b(?:[0-9a-f]{16}){1,2}\b| +[0-9.]+ (?:B|KiB|ms)\b`)
	// An origin has the host's name and the time of the run, and so do rows that are loaded with --time now.
	writerColumns = regexp.MustCompile(`(?m)(OWN|yes|no) +(?:NODE +CHANGED|- +-|\S+ +\S+Z)$`)
	anyTime       = regexp.MustCompile(`\S+T\S+Z`)
	// A column of addresses is as wide as its ports.
	addressColumn = regexp.MustCompile(`(?m)^ADDRESS +`)
)

// testDocs runs the console blocks of each page, in order. A page shows what its commands write to
// standard output. Unless it starts by starting servers, it gets a new one.
func testDocs(t *testing.T, summaryd servertest.Binary) {
	for _, page := range []string{"README.md", "docs/cli.md", "docs/cluster.md", "docs/sync.md", "docs/questions.md", "docs/series.md", "docs/outliers.md", "docs/retention.md", "docs/grafana.md"} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			steps := consoleSteps(t, filepath.Join("../..", page))
			shell := newTerminal(t, summaryd, steps)
			if !strings.HasPrefix(steps[0], "summaryd ") {
				shell.run("summaryd --listen " + defaultAddr + " &")
			}
			for _, step := range steps {
				line, want, _ := strings.Cut(step, "\n")
				want, got := steady(shell.addrs.Replace(want)), steady(shell.run(line))
				if strings.Contains(strings.Join(steps, ""), "--time now") {
					want, got = anyTime.ReplaceAllString(want, "*"), anyTime.ReplaceAllString(got, "*")
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s (-page +got):\n%s", line, diff)
				}
			}
		})
	}
}

// terminal runs the commands of a page in a directory of its own, with a free address for each of
// the page's.
type terminal struct {
	t        *testing.T
	summaryd servertest.Binary
	dir      string
	addrs    *strings.Replacer
	jobs     []*servertest.Server
}

func newTerminal(t *testing.T, summaryd servertest.Binary, steps []string) *terminal {
	dir := t.TempDir()
	samples := fstest.MapFS{}
	for _, name := range []string{"examples/requests.csv", "examples/incident.csv"} {
		data, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		samples[name] = &fstest.MapFile{Data: data}
	}
	if err := os.CopyFS(dir, samples); err != nil {
		t.Fatal(err)
	}
	shown := append(loopback.FindAllString(strings.Join(steps, "\n"), -1), defaultAddr)
	slices.Sort(shown)
	shown = slices.Compact(shown)
	var pairs []string
	// The order of the addresses decides which rows --scatter gives each node.
	for i, free := range slices.Sorted(slices.Values(servertest.FreeAddrs(t, len(shown)))) {
		pairs = append(pairs, shown[i], free)
	}
	return &terminal{t: t, summaryd: summaryd, dir: dir, addrs: strings.NewReplacer(pairs...)}
}

// run runs "summaryctl ARG...", "summaryd ARG... &" or "kill %JOB...", and returns its output.
func (s *terminal) run(line string) string {
	words := strings.Fields(s.addrs.Replace(line))
	switch program, args := words[0], words[1:]; {
	case program == "summaryctl":
		command := summaryctl(s.t, &servertest.Server{Addr: s.addrs.Replace(defaultAddr)}, args...)
		command.Dir = s.dir
		return output(s.t, command)
	case program == "summaryd" && strings.HasSuffix(line, " &"):
		if i := slices.Index(args, "--data"); i >= 0 {
			args[i+1] = filepath.Join(s.dir, args[i+1])
		}
		s.jobs = append(s.jobs, s.summaryd.Start(s.t, args[:len(args)-1]...))
	case program == "kill":
		for _, arg := range args {
			job, err := strconv.Atoi(strings.TrimPrefix(arg, "%"))
			if err != nil || job < 1 || job > len(s.jobs) {
				s.t.Fatalf("%s: there is no job %s", line, arg)
			}
			s.jobs[job-1].Stop()
		}
	default:
		s.t.Fatalf("%q is not a command that a page may use", line)
	}
	return ""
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
	text = unsteady.ReplaceAllString(strings.TrimRight(text, "\n"), "*")
	return addressColumn.ReplaceAllString(writerColumns.ReplaceAllString(text, "$1"), "ADDRESS ")
}
