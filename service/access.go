package service

import (
	"context"
	"fmt"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/summaryd/summaryd/service/internal/access"
)

// guard holds the gRPC options by which a node checks its callers, and proves itself when it calls.
type guard struct {
	server []grpc.ServerOption
	peers  []grpc.DialOption
	// secrets is what the options go by. A reload replaces it.
	secrets *atomic.Pointer[secrets]
}

type secrets struct {
	// tokens is nil if calls need none.
	tokens *access.Tokens
	peers  access.Peers
}

func readSecrets(config Config) (_ *secrets, err error) {
	s := &secrets{peers: access.Peers{TLS: config.PeerTLS, DNS: config.PeerDNS, Fixed: config.Peers}}
	if config.PeerTokenFile != "" {
		if s.peers.Token, err = access.ReadToken(config.PeerTokenFile); err != nil {
			return nil, fmt.Errorf("read the peer token: %w", err)
		}
	}
	if config.TokenFile != "" {
		if s.tokens, err = access.ReadTokens(config.TokenFile); err != nil {
			return nil, fmt.Errorf("read the tokens: %w", err)
		}
	}
	return s, nil
}

func newGuard(config Config, meters *meters) (guard, error) {
	first, err := readSecrets(config)
	if err != nil {
		return guard{}, err
	}
	g := guard{secrets: new(atomic.Pointer[secrets])}
	g.secrets.Store(first)
	g.peers = access.DialOptions(func() access.Peers { return g.secrets.Load().peers })
	if first.tokens == nil {
		return g, nil
	}
	// A tap sees a call's headers before its request is read, so a stranger's is never buffered or decoded.
	g.server = []grpc.ServerOption{grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
		return ctx, meters.refusal(call.FullMethodName, g.secrets.Load().tokens.Check(call.FullMethodName, call.Header[access.Header]))
	})}
	return g, nil
}
