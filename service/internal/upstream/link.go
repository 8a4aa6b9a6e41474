package upstream

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	maxReplyBytes = 256 << 20
	// patience is how long an upstream may take to connect, or to give its epoch.
	patience = 10 * time.Second
	// reconnectWait is how long a call waits for an upstream that was down when it was last tried.
	reconnectWait = time.Second
)

// link is a source's way to one upstream, and what it knows of it.
type link struct {
	*Source
	address string
	conn    *grpc.ClientConn
	client  peerv1.SyncServiceClient
	traffic traffic
	dropped atomic.Uint64

	// turn is held for a round, and guards epoch. A round may read the rest without the lock.
	turn  *semaphore.Weighted
	epoch uint64

	lock      sync.Mutex
	standings map[*state.Summary]*standing
	// lagsFrom is the start of the last round that left nothing behind, if synced, and else that of the link.
	lagsFrom time.Time
	synced   bool
	failure  error
}

// standing is what an upstream has of one summary.
type standing struct {
	// compared says that the next four are of this epoch, and unchecked that they are all that is known since.
	compared, unchecked bool
	exists              bool
	oldest              int64
	had                 map[uint64]model.Receipt
	marks               model.Marks

	// sent and sentMs are as in model.Hold.
	sent   uint64
	sentMs int64

	// After refusals in a row, so many routine rounds rest before the summary is sent again.
	refusal        error
	refusals, rest int
}

func (s *Source) newLink(address string) (*link, error) {
	l := &link{Source: s, address: address, turn: semaphore.NewWeighted(1), standings: map[*state.Summary]*standing{}, lagsFrom: time.Now()}
	var err error
	l.conn, err = grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: patience}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 3 * patience, Timeout: 2 * patience}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithStatsHandler(&l.traffic),
	}, s.config.DialOptions...)...)
	l.client = peerv1.NewSyncServiceClient(l.conn)
	return l, err
}

func (l *link) run(ctx context.Context) {
	ticker := time.NewTicker(l.config.Every)
	defer ticker.Stop()
	for {
		_ = l.round(ctx, false) // It is noted.
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// wake tries a failed connection again at once, so that an upstream that is back is not reported down.
func (l *link) wake(ctx context.Context) {
	if l.conn.GetState() != connectivity.TransientFailure {
		return
	}
	l.conn.ResetConnectBackoff()
	ctx, cancel := context.WithTimeout(ctx, reconnectWait)
	defer cancel()
	l.conn.WaitForStateChange(ctx, connectivity.TransientFailure)
}

// note keeps how a round ended, and logs it if that is news.
func (l *link) note(start time.Time, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	switch {
	case textOf(err) == textOf(l.failure):
	case err != nil:
		l.config.Logger.Error("sync failed", "upstream", l.address, "error", err)
	default:
		l.config.Logger.Info("sync has caught up", "upstream", l.address)
	}
	if l.failure = err; err == nil {
		l.lagsFrom, l.synced = start, true
	}
}

func (l *link) status() *summaryv1.Upstream {
	upstream := &summaryv1.Upstream{
		Address: l.address, SummariesBehind: uint64(l.behind()), DroppedCells: l.dropped.Load(),
		BytesSent: l.traffic.sent.Load(), BytesReceived: l.traffic.received.Load(),
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	upstream.Lag, upstream.Error = durationpb.New(time.Since(l.lagsFrom)), textOf(l.failure)
	if l.synced {
		upstream.Synced = timestamppb.New(l.lagsFrom)
	}
	return upstream
}

// behind counts the summaries with changes that the upstream is not known to have.
func (l *link) behind() (count int) {
	for _, name := range l.names() {
		if s, err := l.catalog.Find(name); err != nil || !l.isCurrent(s) {
			count++
		}
	}
	return count
}

func (l *link) isCurrent(s *state.Summary) bool {
	changes := s.Changes()
	l.lock.Lock()
	defer l.lock.Unlock()
	st := l.standings[s]
	return st != nil && st.compared && !st.unchecked && st.sent == changes
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return strings.ToValidUTF8(err.Error(), "?")
}

// plain returns a call's error without gRPC's wording.
func plain(err error) error {
	s, isStatus := status.FromError(err)
	switch {
	case err == nil || !isStatus:
		return err
	case s.Code() == codes.Unimplemented:
		return errors.New("it takes no sync; run the same release of summaryd on every node")
	case s.Code() == codes.Unavailable && len(s.Details()) == 0:
		return errors.New(transport.InnermostCause(s.Message()))
	default:
		return errors.New(s.Message())
	}
}

// traffic counts a connection's messages as they travel. It implements stats.Handler.
type traffic struct{ sent, received atomic.Uint64 }

func (t *traffic) HandleRPC(_ context.Context, event stats.RPCStats) {
	switch payload := event.(type) {
	case *stats.OutPayload:
		t.sent.Add(uint64(payload.WireLength))
	case *stats.InPayload:
		t.received.Add(uint64(payload.WireLength))
	}
}

func (*traffic) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*traffic) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*traffic) HandleConn(context.Context, stats.ConnStats)                       {}
