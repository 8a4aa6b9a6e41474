//go:build unix

package main

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/summaryd/summaryd/internal/servertest"
)

// TestTerminal finds its server by SUMMARYD_ADDR alone.
func TestTerminal(t *testing.T) {
	t.Parallel()
	server := servertest.Build(t).Start(t)
	update := summaryctl(t, server, "update", "keys", "--kind", "hybrid")
	update.Stdin = strings.NewReader("a\x1b[2J\u009bb\n")
	output(t, update)
	for line, want := range map[string]string{
		"query keys":         `a\x1b[2J\u009bb         1    1     1  yes      ████`,
		"query keys --csv":   `a\x1b[2J\u009bb,1,1,1,yes`,
		"query keys --json":  `"a\u001b[2J\u009bb"`,
		"__complete query k": "keys",
	} {
		control, terminal, err := pty.Open()
		if err != nil {
			t.Skipf("there is no terminal to open: %v", err)
		}
		command := summaryctl(t, server, strings.Fields(line)...)
		command.Stdout = terminal
		mustDo(t, command.Start())
		terminal.Close()
		// Linux ends a terminal's text with an error.
		shown, _ := io.ReadAll(control)
		control.Close()
		mustDo(t, command.Wait())
		if !strings.Contains(string(shown), want) || strings.ContainsAny(string(shown), "\x1b\u009b") {
			t.Errorf("%s shows %q, want %q", line, shown, want)
		}
	}
}
