package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/summaryd/summaryd/internal/servertest"
)

// unitSetting returns the words of all that the systemd unit assigns to a key.
func unitSetting(t *testing.T, key string) (words []string) {
	unit, err := os.ReadFile("../../packaging/summaryd.service")
	check(t, err)
	for line := range strings.Lines(string(unit)) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			words = append(words, strings.Fields(value)...)
		}
	}
	return words
}

// testUnitRestartsACrash uses SIGQUIT, on which Go ends a process as it does on a panic or a fatal error.
func testUnitRestartsACrash(t *testing.T, summaryd servertest.Binary) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send this signal")
	}
	server := exec.CommandContext(t.Context(), string(summaryd), "--listen", "127.0.0.1:0", "--http", "off", "--data", t.TempDir())
	log, err := server.StderrPipe()
	check(t, err)
	check(t, server.Start())
	// By its first line, the runtime handles signals.
	_, err = bufio.NewReader(log).ReadString('\n')
	check(t, err)
	check(t, server.Process.Signal(syscall.SIGQUIT))
	_, err = io.Copy(io.Discard, log)
	check(t, err)
	failure := server.Wait()
	exempt := append(unitSetting(t, "RestartPreventExitStatus"), unitSetting(t, "SuccessExitStatus")...)
	restarts := slices.Equal(unitSetting(t, "Restart"), []string{"on-failure"})
	if failure == nil || !restarts || slices.Contains(exempt, strconv.Itoa(server.ProcessState.ExitCode())) {
		t.Errorf("the unit does not restart a server that ends with %v", server.ProcessState)
	}
}

func TestUnitLoadsTheSecretsThatTheManualInstalls(t *testing.T) {
	manual, err := os.ReadFile("../../docs/install.md")
	check(t, err)
	secrets := regexp.MustCompile(`/(?:credstore|credentials/summaryd\.service)/([a-z.-]+)`).FindAllStringSubmatch(string(manual), -1)
	if len(secrets) == 0 {
		t.Fatal("the manual does not say where keys and tokens go")
	}
	for _, secret := range secrets {
		if !slices.Contains(unitSetting(t, "LoadCredential"), secret[1]) {
			t.Errorf("the unit does not load %s", secret[1])
		}
	}
}
