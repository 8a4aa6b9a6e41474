package service

import (
	"context"
	"maps"
	"path"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/service/internal/feeds"
)

var errMetrics = status.Error(codes.Unimplemented, "summaryd takes spans, not metrics: values taken from another sketch's bins "+
	"would break the bounds of its answers; send spans, or the events themselves to a feed")

type feedServer struct {
	summaryv1.UnimplementedFeedServiceServer
	feeds *feeds.Feeds
}

func (s feedServer) Ingest(ctx context.Context, request *summaryv1.IngestRequest) (*summaryv1.IngestResponse, error) {
	return s.feeds.Ingest(ctx, request)
}

func (s feedServer) ListFeeds(context.Context, *summaryv1.ListFeedsRequest) (*summaryv1.ListFeedsResponse, error) {
	return &summaryv1.ListFeedsResponse{Feeds: s.feeds.List()}, nil
}

func (s *Service) registerFeeds(server registrar) {
	summaryv1.RegisterFeedServiceServer(server, feedServer{feeds: s.feeds})
	server.registerOTLP(feed.ExportSpans, s.feeds.Export)
	server.registerOTLP(feed.ExportMetrics, func(context.Context, []byte) error { return errMetrics })
}

// registerOTLP serves a method whose request stays encoded, and whose reply is empty.
func (r registrar) registerOTLP(method string, export func(ctx context.Context, request []byte) error) {
	handle := r.calls.unary(method, func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var request emptypb.Empty
		switch err := decode(&request); {
		// That is gRPC's code for bytes that do not decode, which no retry mends.
		case status.Code(err) == codes.Internal:
			return nil, status.Error(codes.InvalidArgument, status.Convert(err).Message())
		case err != nil:
			return nil, err
		}
		return new(emptypb.Empty), export(ctx, request.ProtoReflect().GetUnknown())
	})
	retried := func(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		reply, err := handle(server, ctx, decode, intercept)
		if !feed.MayPass(err) {
			return reply, err
		}
		// Every exporter retries this code.
		failure := status.Convert(err).Proto()
		failure.Code = int32(codes.Unavailable)
		return nil, status.ErrorProto(failure)
	}
	service, name := path.Split(method)
	r.server.RegisterService(&grpc.ServiceDesc{ServiceName: strings.Trim(service, "/"), Methods: []grpc.MethodDesc{{MethodName: name, Handler: retried}}}, nil)
}

// describable lists the services for reflection, which has no descriptors of OTLP.
type describable struct{ *grpc.Server }

func (d describable) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := d.Server.GetServiceInfo()
	maps.DeleteFunc(services, func(name string, _ grpc.ServiceInfo) bool { return strings.HasPrefix(name, "opentelemetry.") })
	return services
}
