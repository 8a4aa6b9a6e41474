package natstest

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Link is a way to a server that can be slow, or down. It keeps its port until the test ends.
type Link struct {
	// URL is where clients connect.
	URL string
	// Down makes it hang up on new connections.
	Down atomic.Bool

	bytesPerSecond int
}

// Link returns one to the first server, which sends so many bytes a second on each connection. Its clients must close before the test ends.
func (c *Cluster) Link(bytesPerSecond int) *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	link := &Link{URL: "nats://" + listener.Addr().String(), bytesPerSecond: bytesPerSecond}
	var running sync.WaitGroup
	c.t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { link.relay(client, strings.TrimPrefix(c.URLs[0], "nats://")) })
		}
	})
	return link
}

func (l *Link) relay(client net.Conn, address string) {
	defer client.Close()
	if l.Down.Load() {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	for buffer := make([]byte, 256<<10); err == nil; {
		var n int
		if n, err = server.Read(buffer); err == nil {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(l.bytesPerSecond))
			_, err = client.Write(buffer[:n])
		}
	}
}
