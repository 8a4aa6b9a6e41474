package service

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/summaryd/summaryd/service/internal/access"
)

// guard holds the gRPC options by which a node checks its callers, and proves itself when it calls.
type guard struct {
	server []grpc.ServerOption
	peers  []grpc.DialOption
}

func newGuard(config Config, meters *meters) (g guard, err error) {
	peers := access.Peers{TLS: config.PeerTLS, DNS: config.PeerDNS, Fixed: config.Peers}
	if config.PeerTokenFile != "" {
		if peers.Token, err = access.ReadToken(config.PeerTokenFile); err != nil {
			return g, fmt.Errorf("read the peer token: %w", err)
		}
	}
	g.peers = peers.DialOptions()
	if config.TokenFile == "" {
		return g, nil
	}
	tokens, err := access.ReadTokens(config.TokenFile)
	if err != nil {
		return g, fmt.Errorf("read the tokens: %w", err)
	}
	// A tap sees a call's headers before its request is read, so a stranger's is never buffered or decoded.
	g.server = []grpc.ServerOption{grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
		return ctx, meters.refusal(call.FullMethodName, tokens.Check(call.FullMethodName, call.Header[access.Header]))
	})}
	return g, nil
}
