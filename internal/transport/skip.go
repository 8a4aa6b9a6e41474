package transport

import (
	"context"

	"google.golang.org/grpc/metadata"
)

// skipPeerKey is binary, since a key for text takes only ASCII.
const skipPeerKey = "summaryd-skip-peer-bin"

// SkipPeers makes calls count these peers as unreachable without waiting for them again.
func SkipPeers(ctx context.Context, addresses []string) context.Context {
	for _, address := range addresses {
		ctx = metadata.AppendToOutgoingContext(ctx, skipPeerKey, address)
	}
	return ctx
}

// SkippedPeers returns what the caller gave to SkipPeers.
func SkippedPeers(ctx context.Context) []string {
	return metadata.ValueFromIncomingContext(ctx, skipPeerKey)
}
