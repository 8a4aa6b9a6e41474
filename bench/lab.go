package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

const (
	mainModule  = "github.com/summaryd/summaryd"
	installHint = "micromamba create -p PEERS -c conda-forge redis-server=8.8.0 duckdb-cli=1.5.1, and put PEERS/bin on PATH"
)

// lab is what all rows share. Every process that it starts ends with ctx.
type lab struct {
	options
	ctx context.Context
	// work holds every input and data directory, so that all sides use one disk.
	work     string
	binaries func() (dir string, err error)
}

func newLab(ctx context.Context, o options) (*lab, error) {
	parent, err := filepath.Abs(o.dir)
	if err != nil {
		return nil, err
	}
	// Go's tools pass over a directory whose name starts with an underscore.
	work, err := os.MkdirTemp(parent, "_run-")
	if err != nil {
		return nil, err
	}
	l := &lab{options: o, ctx: ctx, work: work}
	l.binaries = sync.OnceValues(l.build)
	return l, nil
}

func (l *lab) close() { os.RemoveAll(l.work) }

// build builds in the main module, so that the commands get the dependencies that they ship with.
func (l *lab) build() (string, error) {
	if l.bin != "" {
		return filepath.Abs(l.bin)
	}
	root, err := exec.CommandContext(l.ctx, "go", "list", "-m", "-f", "{{.Dir}}", mainModule).Output()
	if err != nil {
		return "", fmt.Errorf("find the source: %w; run in the folder bench, or give -bin", err)
	}
	build := exec.CommandContext(l.ctx, "go", "build", "-o", l.work, "./cmd/summaryd", "./cmd/summaryctl")
	build.Dir = strings.TrimSpace(string(root))
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the commands: %w\n%s", err, output)
	}
	return l.work, nil
}

// ours returns a command that runs summaryd or summaryctl.
func (l *lab) ours(name string, args ...string) (*exec.Cmd, error) {
	dir, err := l.binaries()
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(l.ctx, filepath.Join(dir, name), args...), nil
}

// missingPeer skips a row, where any other error fails it.
type missingPeer string

func (m missingPeer) Error() string { return string(m) }

// peer returns a command that runs a peer's program.
func (l *lab) peer(name string, args ...string) (*exec.Cmd, error) {
	command := exec.CommandContext(l.ctx, name, args...)
	if command.Err != nil {
		return nil, missingPeer(fmt.Sprintf("%s is not on PATH; install it with %s", name, installHint))
	}
	return command, nil
}

// scaled returns n times -scale, and at least 1.
func (l *lab) scaled(n int) int { return max(1, int(float64(n)*l.scale)) }

// describe names the hardware, the peers and the settings.
func (l *lab) describe() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	return fmt.Sprintf("%d cores of %s, %s/%s, %s, Redis %s, DuckDB %s. Medians of %d, at scale %g.",
		runtime.NumCPU(), firstMatch(`model name\s*: (.+)`, cpus, "an unknown processor"), runtime.GOOS, runtime.GOARCH,
		runtime.Version(), l.version("redis-server"), l.version("duckdb"), l.repetitions, l.scale)
}

func (l *lab) version(program string) string {
	output, _ := exec.CommandContext(l.ctx, program, "--version").Output()
	return firstMatch(`(\d+\.\d+\.\d+)`, output, "missing")
}

func firstMatch(pattern string, text []byte, otherwise string) string {
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return otherwise
}
