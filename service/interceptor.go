package service

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/service/internal/access"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// interceptor wraps every call: it is counted against a limit, a panic fails only that call, and an
// error becomes a status.
type interceptor struct {
	logger         *slog.Logger
	meters         *meters
	calls, streams *quota
}

// quota limits how many calls of one sort run at once.
type quota struct {
	sort    string
	limit   int64
	running atomic.Int64
}

func newInterceptor(logger *slog.Logger, meters *meters) interceptor {
	return interceptor{logger: logger, meters: meters, calls: &quota{sort: "unary calls", limit: maxCalls}, streams: &quota{sort: "streams", limit: maxStreams}}
}

func (i interceptor) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	err = i.run(info.FullMethod, i.calls, func() error {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (i interceptor) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return i.run(info.FullMethod, i.streams, func() error { return handler(server, stream) })
}

func (i interceptor) run(method string, quota *quota, call func() error) error {
	// Calls that need no token are not counted, or strangers could use up the quota.
	if !access.IsOpen(method) {
		defer quota.running.Add(-1)
		if quota.running.Add(1) > quota.limit {
			return i.meters.refusal(method, fault.New(fault.LimitExceeded, "the server is at its limit of %d concurrent %s; try again when some have ended", quota.limit, quota.sort))
		}
	}
	err := fault.Catch(call)
	if known, ok := errors.AsType[*fault.Error](err); ok && known.Reason == fault.Internal {
		i.logger.Error("a call failed", "method", method, "error", err, "stack", string(known.Stack))
	}
	return i.meters.refusal(method, err)
}
