package service

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/flow"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

const (
	maxReplyBytes = 256 << 20
	// connectionWindow holds no memory: gRPC renews it whether or not the calls read.
	connectionWindow = 16 << 20
	readBuffer       = 256 << 10
	// streamWorkers keep the stacks that they have grown, which a goroutine for each call would not.
	streamWorkers = 128
	// minPingInterval is how often a client may ping.
	minPingInterval = 5 * time.Second
	// handshakeLimit bounds a connection that never speaks, for which Close would wait too.
	handshakeLimit = 10 * time.Second
	maxCalls       = 16_384
)

// pings drop a client that has vanished, and so end its calls and free what they hold.
var pings = keepalive.ServerParameters{Time: 30 * time.Second, Timeout: 20 * time.Second}

func (s *Service) newServer(guard guard, calls interceptor) *grpc.Server {
	server := grpc.NewServer(slices.Concat([]grpc.ServerOption{
		grpc.ForceServerCodecV2(wire.Codec()),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.KeepaliveParams(pings),
		grpc.ConnectionTimeout(handshakeLimit),
		// gRPC makes a client wait at this limit, so it lies above those that refuse with a reason.
		grpc.MaxConcurrentStreams(2 * (maxCalls + flow.MaxStreams)),
		grpc.StreamInterceptor(calls.stream),
		grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(int32(calls.flow.Window)),
		grpc.StaticConnWindowSize(connectionWindow),
		grpc.ReadBufferSize(readBuffer),
		grpc.NumStreamWorkers(streamWorkers),
	}, guard.server, cluster.RequireProtocol())...)
	services := registrar{server, calls}
	s.register(services)
	names := append(slices.Collect(maps.Keys(server.GetServiceInfo())), "")
	s.setServing(names, true)
	if s.stream != nil {
		s.stream.Watch(func(serving bool) { s.setServing(names, serving) })
	}
	healthv1.RegisterHealthServer(services, s.health)
	reflection.Register(describable{server})
	return server
}

func (s *Service) setServing(services []string, serving bool) {
	status := healthv1.HealthCheckResponse_NOT_SERVING
	if serving {
		status = healthv1.HealthCheckResponse_SERVING
	}
	for _, name := range services {
		s.health.SetServingStatus(name, status)
	}
}

func (s *Service) register(server registrar) {
	handlers := &summaryServer{backend: meteredBackend{s.backend, s.meters}, clock: s.catalog.Clock, accept: s.catalog.CheckSnapshot, source: s.source}
	server.RegisterService(summaryService(), handlers)
	summaryv1.RegisterClusterServiceServer(server, handlers)
	summaryv1.RegisterAdminServiceServer(server, handlers)
	s.registerFeeds(server)
	peerv1.RegisterPeerServiceServer(server, s.backend.Cluster().Server())
	peerv1.RegisterSyncServiceServer(server, &upstream.Server{Target: s.backend, Accept: s.catalog.CheckSnapshot})
	if s.stream != nil {
		peerv1.RegisterPartitionServiceServer(server, s.stream.PartitionServer())
	}
}
