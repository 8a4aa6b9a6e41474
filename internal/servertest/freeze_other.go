//go:build !unix

package servertest

// Freeze skips the test.
func (s *Server) Freeze() { s.t.Skip("this system has no SIGSTOP") }

// Thaw has nothing to undo.
func (s *Server) Thaw() {}
