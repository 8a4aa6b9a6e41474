package service_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const unlimited = math.MaxInt32

// link is a node's way to an upstream, with no socket, so that it works in a bubble. It can break at any message.
type link struct {
	address  string
	upstream *node
	// left is how many more messages pass.
	left atomic.Int64
	// mute tells a restored node that the upstream has nothing of it.
	mute atomic.Bool
}

type links map[*node]*link

func (l *link) open(messages int) { l.left.Store(int64(messages)) }

func (l *link) pass() error {
	if l.left.Add(-1) < 0 {
		return status.Error(codes.Unavailable, "the link is down")
	}
	return nil
}

// syncTo restarts a node with upstreams. Rounds then run at its start and on request, and none at its stop.
func (n *node) syncTo(upstreams ...*node) {
	n.links = links{}
	n.config.Sync.Every, n.config.Sync.Drain = 100_000*time.Hour, time.Nanosecond
	for i, upstream := range upstreams {
		n.links[upstream] = &link{address: fmt.Sprintf("upstream-%d:1", i), upstream: upstream}
		n.config.Sync.Upstreams = append(n.config.Sync.Upstreams, n.links[upstream].address)
	}
	n.config.Sync.DialWith(grpc.WithContextDialer(n.links.dial), grpc.WithChainUnaryInterceptor(n.links.call), grpc.WithChainStreamInterceptor(n.links.stream))
	n.restart()
}

func (all links) find(target string) *link {
	for _, l := range all {
		if strings.HasSuffix(target, l.address) {
			return l
		}
	}
	panic("there is no link to " + target)
}

func (all links) dial(ctx context.Context, address string) (net.Conn, error) {
	if running := all.find(address).upstream.running.Load(); running != nil {
		return running.DialPipe(ctx)
	}
	return nil, errors.New("the upstream is down")
}

func (all links) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	l := all.find(conn.Target())
	if l.mute.Load() && method == summaryv1.SummaryService_ListSummaries_FullMethodName {
		return nil
	}
	if err := l.pass(); err != nil {
		return err
	}
	if err := invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(true))...); err != nil {
		return err
	}
	return l.pass()
}

func (all links) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	l := all.find(conn.Target())
	if l.mute.Load() && method == peerv1.SyncService_Recall_FullMethodName {
		return nothingRecalled{}, nil
	}
	if err := l.pass(); err != nil {
		return nil, err
	}
	stream, err := open(ctx, desc, conn, method, options...)
	return linkStream{stream, l}, err
}

type linkStream struct {
	grpc.ClientStream
	link *link
}

func (s linkStream) SendMsg(message any) error {
	if err := s.link.pass(); err != nil {
		return err
	}
	return s.ClientStream.SendMsg(message)
}

func (s linkStream) RecvMsg(message any) error {
	if err := s.ClientStream.RecvMsg(message); err != nil {
		return err
	}
	return s.link.pass()
}

type nothingRecalled struct{ grpc.ClientStream }

func (nothingRecalled) SendMsg(any) error { return nil }
func (nothingRecalled) CloseSend() error  { return nil }

func (nothingRecalled) RecvMsg(any) error {
	refusal, err := status.New(codes.NotFound, "").WithDetails(&errdetails.ErrorInfo{Reason: string(fault.SummaryNotFound)})
	return errors.Join(err, refusal.Err())
}
