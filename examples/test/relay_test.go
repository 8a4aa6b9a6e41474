package test

import (
	"io"
	"net"
	"testing"
)

// stallingRelay passes connections on to a server. It holds the first one still after limit bytes
// from the client, until cut breaks it. That keeps a stream half sent, however fast the client is.
func stallingRelay(t *testing.T, serverAddr string, limit int64) (addr string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	broken := make(chan struct{})
	relay := func(client net.Conn, stall bool) {
		defer client.Close()
		server, err := net.Dial("tcp", serverAddr)
		if err != nil {
			return
		}
		defer server.Close()
		// Copying ends with an error whenever a side hangs up.
		go func() { _, _ = io.Copy(client, server) }()
		if !stall {
			_, _ = io.Copy(server, client)
			return
		}
		_, _ = io.CopyN(server, client, limit)
		select {
		case <-broken:
		case <-t.Context().Done():
		}
	}
	go func() {
		for first := true; ; first = false {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, first)
		}
	}()
	return listener.Addr().String(), func() { close(broken) }
}
