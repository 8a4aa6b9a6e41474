// Package servertest runs real summaryd processes for tests, on loopback.
package servertest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds a start or a stop. Only a broken server takes this long.
const patience = time.Minute

var servingLine = regexp.MustCompile(`msg=serving .*\bgrpc=(\S+)`)

// Binary is the path of a built summaryd.
type Binary string

// Build builds summaryd into a directory that lasts as long as the test. Linking takes a second or
// more, so subtests do well to share one.
func Build(t testing.TB) Binary {
	t.Helper()
	path := filepath.Join(t.TempDir(), "summaryd")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", path, "github.com/summaryd/summaryd/cmd/summaryd")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build summaryd: %v\n%s", err, output)
	}
	return Binary(path)
}

// Server is a summaryd with a data directory and an address that both outlive its process.
type Server struct {
	// Addr is where it serves gRPC.
	Addr string
	// DataDir is its data directory.
	DataDir string

	t       testing.TB
	binary  Binary
	args    []string
	process *exec.Cmd
	exited  chan struct{}

	logMu sync.Mutex
	log   strings.Builder
}

// Start starts a server on a free port and a new directory, with HTTP off, and returns once it
// serves. Any args follow those flags. The end of the test kills it, and on failure shows its log.
func (b Binary) Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{Addr: ReserveAddr(t), DataDir: filepath.Join(t.TempDir(), "data"), t: t, binary: b, args: args}
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("log of summaryd at %s:\n%s", s.Addr, s.Log())
		}
	})
	s.Restart()
	return s
}

// Restart kills the server if it runs, and starts it on the same directory and address.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	process := exec.Command(string(s.binary), append([]string{"--listen", s.Addr, "--http", "off", "--data", s.DataDir}, s.args...)...)
	stderr, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		s.t.Fatalf("start summaryd: %v", err)
	}
	serving, exited := make(chan string, 1), make(chan struct{})
	s.process, s.exited = process, exited
	go func() {
		defer close(exited)
		s.record(bufio.NewReader(stderr), serving)
		// How it ended is kept in process.ProcessState.
		_ = process.Wait()
	}()
	select {
	case s.Addr = <-serving:
	case <-exited:
		s.t.Fatalf("summaryd ended before it served: %v", process.ProcessState)
	case <-time.After(patience):
		s.t.Fatalf("summaryd did not serve within %v", patience)
	}
}

// record keeps the log until it ends, and sends the first address that it announces.
func (s *Server) record(log *bufio.Reader, serving chan<- string) {
	for {
		line, err := log.ReadString('\n')
		s.logMu.Lock()
		s.log.WriteString(line)
		s.logMu.Unlock()
		if match := servingLine.FindStringSubmatch(line); match != nil && serving != nil {
			serving <- match[1]
			serving = nil
		}
		if err != nil {
			return
		}
	}
}

// Kill ends the server as kill -9 does, and waits until it is gone. It may be gone already.
func (s *Server) Kill() {
	if s.process == nil {
		return
	}
	// The only failure is that it has ended.
	_ = s.process.Process.Kill()
	<-s.exited
}

// Stop sends SIGTERM, and fails the test unless the server then exits with status 0.
func (s *Server) Stop() {
	s.t.Helper()
	s.StopWith(syscall.SIGTERM)
}

// StopWith is Stop with a signal of the caller's choice.
func (s *Server) StopWith(signal os.Signal) {
	s.t.Helper()
	if state := s.awaitExit(signal); !state.Success() {
		s.t.Fatalf("summaryd stopped with %v", state)
	}
}

// Terminate sends SIGTERM, and returns the status with which the server exits.
func (s *Server) Terminate() int {
	s.t.Helper()
	return s.awaitExit(syscall.SIGTERM).ExitCode()
}

func (s *Server) awaitExit(signal os.Signal) *os.ProcessState {
	s.t.Helper()
	s.Signal(signal)
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatalf("summaryd did not stop within %v", patience)
	}
	return s.process.ProcessState
}

// Signal sends a signal to the running server.
func (s *Server) Signal(signal os.Signal) {
	s.t.Helper()
	if err := s.process.Process.Signal(signal); err != nil {
		s.t.Fatalf("signal summaryd: %v", err)
	}
}

// PID returns the id of the running server's process.
func (s *Server) PID() int { return s.process.Process.Pid }

// Log returns what the server has written to standard error, over all its runs.
func (s *Server) Log() string {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	return s.log.String()
}
