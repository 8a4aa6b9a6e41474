package service

import (
	"context"
	"net"

	"google.golang.org/grpc"
)

// DialPipe returns a connection to the service that uses no network.
func (s *Service) DialPipe(ctx context.Context) (net.Conn, error) { return s.pipe.DialContext(ctx) }

// DialWith sets more options for the connections to the upstreams.
func (c *SyncConfig) DialWith(options ...grpc.DialOption) { c.dial = options }
