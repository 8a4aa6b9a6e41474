package delivery

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"
)

// reconnect finds a restarted server within a second, and gives up on a silent one after five.
var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
	MinConnectTimeout: 5 * time.Second,
}

// pings end a call to a server that has hung or vanished. The server allows one every five seconds.
var pings = keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 20 * time.Second}

// Dial returns a connection to a HOST:PORT that soon notices when the server goes or comes back.
func Dial(addr string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+addr, append(options, grpc.WithConnectParams(reconnect), grpc.WithKeepaliveParams(pings))...)
}
