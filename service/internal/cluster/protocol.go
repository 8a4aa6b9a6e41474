package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// protocol is the version of summary.peer.v1. Raise it when a node of the last release would
	// misread a message, or be misread.
	protocol = 2
	// unstatedProtocol is that of a node that states none.
	unstatedProtocol = 1
	protocolKey      = "summaryd-protocol"
	sameRelease      = "run the same release of summaryd on every node"
)

// StateProtocol makes a connection's calls state the version of the peers' protocol.
func StateProtocol() grpc.DialOption { return grpc.WithPerRPCCredentials(protocolMetadata{}) }

type protocolMetadata struct{}

func (protocolMetadata) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{protocolKey: strconv.Itoa(protocol)}, nil
}

func (protocolMetadata) RequireTransportSecurity() bool { return false }

// RequireProtocol makes a server refuse the peers that speak another version.
func RequireProtocol() []grpc.ServerOption {
	unary := func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if err := checkCaller(ctx, info.FullMethod); err != nil {
			return nil, err
		}
		return handler(ctx, request)
	}
	stream := func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		if err := checkCaller(stream.Context(), info.FullMethod); err != nil {
			return err
		}
		return handler(server, stream)
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(unary), grpc.ChainStreamInterceptor(stream)}
}

// checkCaller lets anyone ping, since that is how a version is learned.
func checkCaller(ctx context.Context, method string) error {
	if !strings.HasPrefix(method, "/summary.peer.") || method == peerv1.PeerService_Ping_FullMethodName {
		return nil
	}
	version := strconv.Itoa(unstatedProtocol)
	if stated := metadata.ValueFromIncomingContext(ctx, protocolKey); len(stated) > 0 {
		version = stated[0]
	}
	if version != strconv.Itoa(protocol) {
		return fault.New(fault.PeerUnreachable, "it speaks version %d of the peers' protocol, and its caller version %.20s; %s",
			protocol, version, sameRelease)
	}
	return nil
}

// checkProtocol refuses a reply that states another version.
func checkProtocol(stated uint32) error {
	if stated != protocol {
		return fmt.Errorf("it speaks version %d of the peers' protocol, and this node version %d; %s",
			max(stated, unstatedProtocol), protocol, sameRelease)
	}
	return nil
}
