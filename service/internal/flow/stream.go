package flow

import (
	"context"
	"time"

	"google.golang.org/grpc"
)

// Stream is a server's stream that receives through a Call, and is cut off if its caller stops reading.
type Stream struct {
	grpc.ServerStream
	*Call
	hasMany bool
	stalled *time.Timer
}

// Stream wraps a stream, and gives it a context that is derived from its own. The caller closes it.
func (l *Limits) Stream(ctx context.Context, stream grpc.ServerStream, info *grpc.StreamServerInfo) *Stream {
	s := &Stream{ServerStream: stream, Call: l.newCall(ctx), hasMany: info.IsClientStream}
	s.stalled = time.AfterFunc(l.patience, func() { s.cutOff("the caller read nothing for %v, and was cut off", l.patience) })
	s.stalled.Stop()
	return s
}

// Context implements grpc.ServerStream.
func (s *Stream) Context() context.Context { return s.ctx }

// RecvMsg implements grpc.ServerStream.
func (s *Stream) RecvMsg(message any) error {
	if s.hasMany {
		return s.Next(message)
	}
	return s.Only(message)
}

// SendMsg implements grpc.ServerStream.
func (s *Stream) SendMsg(message any) error {
	s.stalled.Reset(s.limits.patience)
	defer s.stalled.Stop()
	return s.ServerStream.SendMsg(message)
}
