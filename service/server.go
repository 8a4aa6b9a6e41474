package service

import (
	"log/slog"
	"slices"
	"time"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress. The limit on a message holds for it unpacked.
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/cluster"
)

const (
	maxRequestBytes = 16 << 20
	maxReplyBytes   = 256 << 20
	// streamWindow lets a writer send while earlier batches are committed. gRPC would find a window by
	// pinging, which costs more here than it saves.
	streamWindow = 4 << 20
	readBuffer   = 256 << 10
	// streamWorkers keep the stacks that they have grown, which a goroutine for each call would not.
	streamWorkers = 128
	// minPingInterval is how often a client may ping.
	minPingInterval = 5 * time.Second
	// handshakeLimit bounds a connection that never speaks, for which Close would wait too.
	handshakeLimit = 10 * time.Second
	maxCalls       = 16_384
	maxStreams     = 4096
)

// pings drop a client that has vanished, and so end its calls and free what they hold.
var pings = keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}

func (s *Service) newServer(guard guard, logger *slog.Logger) *grpc.Server {
	calls := newInterceptor(logger, s.meters)
	server := grpc.NewServer(slices.Concat([]grpc.ServerOption{
		grpc.ForceServerCodecV2(wire.Codec()),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.KeepaliveParams(pings),
		grpc.ConnectionTimeout(handshakeLimit),
		// gRPC makes a client wait at this limit, so it lies above those that refuse with a reason.
		grpc.MaxConcurrentStreams(2 * (maxCalls + maxStreams)),
		grpc.UnaryInterceptor(calls.unary),
		grpc.StreamInterceptor(calls.stream),
		grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(4 * streamWindow),
		grpc.ReadBufferSize(readBuffer),
		grpc.NumStreamWorkers(streamWorkers),
	}, guard.server, cluster.RequireProtocol())...)
	s.register(server)
	for name := range server.GetServiceInfo() {
		s.health.SetServingStatus(name, healthv1.HealthCheckResponse_SERVING)
	}
	healthv1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}

func (s *Service) register(server *grpc.Server) {
	handlers := &summaryServer{backend: meteredBackend{s.backend, s.meters}, clock: s.catalog.Clock, accept: s.catalog.CheckSnapshot}
	server.RegisterService(summaryService(), handlers)
	summaryv1.RegisterClusterServiceServer(server, handlers)
	summaryv1.RegisterAdminServiceServer(server, handlers)
	peerv1.RegisterPeerServiceServer(server, s.backend.Cluster().Server())
	if s.stream != nil {
		peerv1.RegisterPartitionServiceServer(server, s.stream.PartitionServer())
	}
}
