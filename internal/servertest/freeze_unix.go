//go:build unix

package servertest

import "syscall"

// Freeze makes the server hang with its connections open, by SIGSTOP, and waits until it does.
func (s *Server) Freeze() {
	s.t.Helper()
	s.Signal(syscall.SIGSTOP)
	if _, err := syscall.Wait4(s.process.Process.Pid, nil, syscall.WUNTRACED, nil); err != nil {
		s.t.Fatalf("wait for summaryd to freeze: %v", err)
	}
}

// Thaw lets a frozen server go on.
func (s *Server) Thaw() { s.Signal(syscall.SIGCONT) }
