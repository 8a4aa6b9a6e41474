//go:build unix

package main

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/summaryd/summaryd/internal/servertest"
)

// TestFollowedLog feeds a pipe that stays open, as tail -F does.
func TestFollowedLog(t *testing.T) {
	t.Parallel()
	server := servertest.Build(t).Start(t)
	output(t, summaryctl(t, server, "create", "n", "stats"))
	var stderr strings.Builder
	command := summaryctl(t, server, "update", "n")
	command.Stderr = &stderr
	pipe, err := command.StdinPipe()
	mustDo(t, err)
	mustDo(t, command.Start())

	fmt.Fprint(pipe, "1\n2\n")
	for deadline := time.Now().Add(time.Minute); queryResult(t, server, "n").GetCount() < 2; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the rows of an open pipe were not sent")
		}
	}
	fmt.Fprint(pipe, "4\n8\n16")
	mustDo(t, command.Process.Signal(syscall.SIGTERM))
	err = command.Wait()
	if got := queryResult(t, server, "n").GetStats().GetSum(); got != 15 || command.ProcessState.ExitCode() != 1 ||
		stderr.String() != "summaryctl: interrupted\nCounted 4 rows before that.\n" {
		t.Errorf("got sum %v, %v and %q; want the four whole rows", got, err, &stderr)
	}
}

// TestProgress runs a load that lasts, with standard error on a terminal and off it.
func TestProgress(t *testing.T) {
	t.Parallel()
	control, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("there is no terminal to open: %v", err)
	}
	defer control.Close()
	var redirected strings.Builder
	var pipes []io.WriteCloser
	var commands []*exec.Cmd
	for _, stderr := range []io.Writer{terminal, &redirected} {
		command := exec.CommandContext(t.Context(), "summaryctl", "update", "n", "--kind", "stats", "--data", t.TempDir())
		command.Stderr = stderr
		pipe, err := command.StdinPipe()
		mustDo(t, err)
		mustDo(t, command.Start())
		pipes, commands = append(pipes, pipe), append(commands, command)
	}
	terminal.Close()

	shown := make(chan string)
	go func() {
		var first [1]byte
		_, _ = control.Read(first[:])
		shown <- string(first[:])
		// Reading a terminal that has closed fails on some systems.
		rest, _ := io.ReadAll(control)
		shown <- string(rest)
	}()
	rows, screen := 0, ""
	for ; screen == "" && rows < 300; rows++ {
		fmt.Fprintln(io.MultiWriter(pipes[0], pipes[1]), 1)
		select {
		case screen = <-shown:
		case <-time.After(200 * time.Millisecond):
		}
	}
	for i, command := range commands {
		pipes[i].Close()
		mustDo(t, command.Wait())
	}
	screen = strings.ReplaceAll(screen+<-shown, "\r\n", "\n")
	want := fmt.Sprintf("Created n.\nCounted %d rows.\n", rows)
	if bar, cleared := strings.CutSuffix(screen, " \r"+want); !cleared || !strings.Contains(bar, " row") {
		t.Errorf("the terminal got %q, want a bar, wiped out for %q", screen, want)
	}
	if redirected.String() != want {
		t.Errorf("a pipe got %q, want %q", &redirected, want)
	}
}
