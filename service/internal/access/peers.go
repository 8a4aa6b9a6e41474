package access

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/transport"
)

// Peers says how a node calls the others.
type Peers struct {
	// TLS is nil for plaintext.
	TLS   *tls.Config
	Token string
	// DNS is the NAME:PORT, if any, that gave the addresses that are not in Fixed.
	DNS   string
	Fixed []string
}

// DialOptions are for the connection to any peer. Each handshake and each call goes by the current settings,
// which may have another certificate or token than the first, but not gain or lose one.
func DialOptions(current func() Peers) []grpc.DialOption {
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(peerTransport{current().credentials(), current}),
		grpc.WithUnaryInterceptor(callPeer), grpc.WithStreamInterceptor(streamToPeer),
	}
	if current().Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(peerToken{current: current}))
	}
	return options
}

func (p Peers) credentials() credentials.TransportCredentials {
	if p.TLS == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(p.TLS)
}

type peerToken struct {
	transport.Bearer
	current func() Peers
}

func (t peerToken) GetRequestMetadata(ctx context.Context, uri ...string) (map[string]string, error) {
	return transport.Bearer(t.current().Token).GetRequestMetadata(ctx, uri...)
}

// peerTransport decides for each connection, since DNS and NATS bring addresses at any time.
type peerTransport struct {
	credentials.TransportCredentials
	current func() Peers
}

func (t peerTransport) Clone() credentials.TransportCredentials { return t }

func (t peerTransport) ClientHandshake(ctx context.Context, address string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	peers := t.current()
	if peers.TLS == nil && peers.Token != "" && !transport.IsLoopback(conn.RemoteAddr().String()) {
		return nil, nil, errors.New("the peer token is not sent in plaintext beyond loopback; set up TLS with --tls-cert")
	}
	// A certificate is issued for the name, not for the addresses that it has today.
	if peers.DNS != "" && !slices.Contains(peers.Fixed, address) {
		address = peers.DNS
	}
	return peers.credentials().ClientHandshake(ctx, address, conn)
}

// blameNode makes a peer that refuses this node count as unreachable. Passed on as it is, the refusal
// would tell the caller that its own token is wrong.
func blameNode(err error) error {
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.PermissionDenied {
		return status.Error(codes.Unavailable, "it refuses this node's token; check --peer-token-file, and that token's role at the peer")
	}
	return err
}

func callPeer(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return blameNode(invoke(ctx, method, request, reply, conn, options...))
}

func streamToPeer(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return peerStream{stream}, nil
}

type peerStream struct{ grpc.ClientStream }

func (s peerStream) RecvMsg(message any) error { return blameNode(s.ClientStream.RecvMsg(message)) }
