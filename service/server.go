package service

import (
	"log/slog"
	"time"

	"google.golang.org/grpc"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	maxRequestBytes = 16 << 20
	maxReplyBytes   = 256 << 20
	// minPingInterval is how often a client may ping.
	minPingInterval = 5 * time.Second
)

func (s *Service) newServer(logger *slog.Logger) *grpc.Server {
	calls := interceptor{logger: logger}
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(newCodec()),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.UnaryInterceptor(calls.unary),
		grpc.StreamInterceptor(calls.stream),
		grpc.WaitForHandlers(true),
	)
	summaryv1.RegisterSummaryServiceServer(server, &summaryServer{catalog: s.catalog})
	for name := range server.GetServiceInfo() {
		s.health.SetServingStatus(name, healthv1.HealthCheckResponse_SERVING)
	}
	healthv1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}
