package service

import (
	"context"
	"errors"
	"log/slog"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// interceptor wraps every call: a panic fails only that call, and an error becomes a status.
type interceptor struct{ logger *slog.Logger }

func (i interceptor) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = i.run(info.FullMethod, func() error {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (i interceptor) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return i.run(info.FullMethod, func() error { return handler(server, stream) })
}

func (i interceptor) run(method string, call func() error) error {
	err := fault.Catch(call)
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Reason == fault.Internal {
		i.logger.Error("a call failed", "method", method, "error", err, "stack", string(known.Stack))
	}
	return statusOf(err)
}
