package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// maxPatience is the longest that a peer may stay silent.
const maxPatience = 10 * time.Second

// patience is how long to wait for a peer. It leaves time to name the peer before the deadline.
func patience(ctx context.Context) time.Duration {
	if deadline, set := ctx.Deadline(); set {
		return min(maxPatience, time.Until(deadline)*3/4)
	}
	return maxPatience
}

// errSkipped is the cause for a peer that the caller has already found silent.
var errSkipped = errors.New("when it was asked a moment ago")

// failure is a peer that did not answer as it should.
type failure struct {
	peer  string
	cause error
}

func (f *failure) Error() string {
	if stranger, ok := errors.AsType[strangerError](f.cause); ok {
		return fmt.Sprintf("%s %s", f.peer, stranger)
	}
	return fmt.Sprintf("peer %s did not answer (%s)", f.peer, f.reason())
}

// info returns the cause's reason and metadata, whether it arose here or at a peer. It may be nil.
func (f *failure) info() *errdetails.ErrorInfo {
	if known, ok := errors.AsType[*fault.Error](f.cause); ok {
		return &errdetails.ErrorInfo{Reason: string(known.Reason), Metadata: known.Metadata}
	}
	return transport.ErrorInfo(f.cause)
}

// reason cuts gRPC's account of a failed connection down to its end, such as "connection refused".
func (f *failure) reason() string {
	s := status.Convert(f.cause)
	if s.Code() != codes.Unavailable || len(s.Details()) > 0 {
		return s.Message()
	}
	return transport.InnermostCause(s.Message())
}

func unreachable(failures []*failure, localWouldDo bool) error {
	texts := make([]string, len(failures))
	for i, f := range failures {
		texts[i] = f.Error()
	}
	wayOut := "try again"
	if localWouldDo {
		wayOut += ", ask this node alone (--local)"
	}
	return fault.New(fault.PeerUnreachable, "%s; %s, or allow a partial answer (--allow-partial)", strings.Join(texts, "; "), wayOut)
}

func peerNames(failures []*failure) (names []string) {
	for _, f := range failures {
		names = append(names, f.peer)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
