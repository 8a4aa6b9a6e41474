package cli

import "testing"

// TestTokenNeedsTLSBeyondLoopback dials nothing.
func TestTokenNeedsTLSBeyondLoopback(t *testing.T) {
	t.Setenv(tokenVariable, "0123456789abcdef")
	for addr, local := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, "192.0.2.1:1": false, "127.0.0.1.example:1": false,
	} {
		for _, tls := range []bool{false, true} {
			if _, err := (&accessFlags{tls: tls}).dialOptions(addr); (err == nil) != (local || tls) {
				t.Errorf("%s with TLS %v: got %v", addr, tls, err)
			}
		}
	}
}
