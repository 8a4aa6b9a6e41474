package service

import (
	"context"
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// interceptor wraps every call: a panic fails only that call, and an error becomes a status.
type interceptor struct{ logger *slog.Logger }

func (i interceptor) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	defer i.finish(info.FullMethod, &err)
	return handler(ctx, request)
}

func (i interceptor) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	defer i.finish(info.FullMethod, &err)
	return handler(server, stream)
}

func (i interceptor) finish(method string, err *error) {
	if cause := recover(); cause != nil {
		i.logger.Error("a call panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
		*err = fault.New(fault.Internal, "the server met a fault of its own; its log has the details")
	}
	*err = statusOf(*err)
}
