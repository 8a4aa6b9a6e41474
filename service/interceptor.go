package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/service/internal/access"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/flow"
)

const (
	// leastMemory is the least from which budgets follow, so that any server can take the largest request.
	leastMemory = 128 << 20
	// stallPatience is how long a caller may read nothing. A read waits for memory long enough to outlast that.
	stallPatience = time.Minute
	readPatience  = 90 * time.Second
)

// interceptor wraps every call: it is counted against a limit, its memory against the budgets, a panic
// fails only that call, and an error becomes a status.
type interceptor struct {
	logger         *slog.Logger
	meters         *meters
	calls, streams *quota
	flow           *flow.Limits
	reads          *budget.Budget
}

// quota limits how many calls of one sort run at once.
type quota struct {
	sort    string
	limit   int64
	running atomic.Int64
}

func newInterceptor(maxMemory int64, logger *slog.Logger, meters *meters) interceptor {
	i := interceptor{logger: logger, meters: meters}
	if maxMemory > 0 {
		maxMemory = max(maxMemory, leastMemory)
		i.reads = budget.New(maxMemory, readPatience)
	}
	i.flow = flow.New(maxMemory, stallPatience)
	i.calls = &quota{sort: "unary calls", limit: maxCalls}
	i.streams = &quota{sort: "streams", limit: i.flow.Streams}
	return i
}

// registrar wraps the unary handlers of a service. A gRPC interceptor would run only after the request
// had been received.
type registrar struct {
	server *grpc.Server
	calls  interceptor
}

func (r registrar) RegisterService(service *grpc.ServiceDesc, handlers any) {
	wrapped := *service
	wrapped.Methods = slices.Clone(service.Methods)
	for i, method := range service.Methods {
		wrapped.Methods[i].Handler = r.calls.unary("/"+service.ServiceName+"/"+method.MethodName, method.Handler)
	}
	r.server.RegisterService(&wrapped, handlers)
}

func (i interceptor) unary(method string, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(server any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (response any, err error) {
		ctx, account := i.reads.Open(ctx)
		defer account.Close()
		call := i.flow.Unary(ctx)
		defer call.Close()
		err = i.run(method, i.calls, func() error {
			response, err = handler(server, ctx, call.Only, intercept)
			return err
		})
		return response, err
	}
}

func (i interceptor) stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, account := i.reads.Open(stream.Context())
	defer account.Close()
	bounded := i.flow.Stream(ctx, stream, info)
	defer bounded.Close()
	return i.run(info.FullMethod, i.streams, func() error { return handler(server, bounded) })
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
