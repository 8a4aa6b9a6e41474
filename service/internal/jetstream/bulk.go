package jetstream

import (
	"context"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
)

const (
	// NATS cuts a connection that has 64 MiB waiting, or that cannot take what waits in 10 s. So a node asks
	// ahead for only standingBytes, divided among its partitions, and for sharedBytes that all take turns at.
	standingBytes = 4 << 20
	sharedBytes   = 4 << 20
	// drainLimit is how long what waits on a slow link may take to arrive.
	drainLimit = bulkPings * pingEvery
)

// borrow waits for a part of sharedBytes. One who needs more than all of it has it alone.
func (a *account) borrow(ctx context.Context, bytes int64) (giveBack func(), err error) {
	bytes = min(bytes, sharedBytes)
	return func() { a.inFlight.Release(bytes) }, a.inFlight.Acquire(ctx, bytes)
}

// drain waits for the answer to a ping, which comes behind all that NATS has sent on the bulk connection.
func (a *account) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	return a.bulk.FlushWithContext(ctx)
}

// patiently makes a request on the bulk connection. It tells a slow link from a leader that is gone by draining that.
func patiently[R any](ctx context.Context, a *account, request func(context.Context) (R, error)) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit+drainLimit)
	defer cancel()
	defer time.AfterFunc(callLimit, func() {
		_ = a.drain(ctx) // The request fails for the same cause.
		time.AfterFunc(retryAfter, cancel)
	}).Stop()
	reply, err := request(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.DeadlineExceeded
	}
	return reply, err
}

// bulkStream reads single messages, within the node's budget.
type bulkStream struct {
	account *account
	stream  js.Stream
}

func (a *account) bulkStream(ctx context.Context, name string) (bulkStream, error) {
	stream, err := patiently(ctx, a, func(ctx context.Context) (js.Stream, error) { return a.bulkAPI.Stream(ctx, name) })
	return bulkStream{a, stream}, explain(err)
}

func (s bulkStream) get(ctx context.Context, maxBytes int64, sequence uint64, options ...js.GetMsgOpt) (*js.RawStreamMsg, error) {
	giveBack, err := s.account.borrow(ctx, maxBytes*4/3) // It comes in base64.
	if err != nil {
		return nil, err
	}
	defer giveBack()
	return patiently(ctx, s.account, func(ctx context.Context) (*js.RawStreamMsg, error) { return s.stream.GetMsg(ctx, sequence, options...) })
}
