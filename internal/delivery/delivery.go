// Package delivery sends batches to a server in order, and again after a broken stream. Their ids or
// offsets let the server drop what it already has. Package client and summaryctl both send through it.
package delivery

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/internal/wire"
)

const (
	maxInFlight = 8
	retryPause  = 100 * time.Millisecond
)

// ErrSilent is the error of a server that holds a stream open and acknowledges nothing.
var ErrSilent = errors.New("the server has stopped answering")

// Envelope is a request, and what has been tried with it.
type Envelope struct {
	Update wire.StreamUpdate
	// Sends counts the streams that have carried it, the first of them at FirstSent.
	Sends     int
	FirstSent time.Time
}

func (e *Envelope) envelope() *Envelope { return e }

// Parcel is a caller's own type, which embeds an Envelope.
type Parcel interface{ envelope() *Envelope }

// Sender keeps each parcel until it is acknowledged. It is for one goroutine.
type Sender[P Parcel] struct {
	Client summaryv1.SummaryServiceClient
	// Patience is how long to go on without an acknowledgement.
	Patience time.Duration
	// NoRetry, once it is closed, lets a stream finish but allows no other in its place. It may be nil.
	NoRetry <-chan struct{}
	// OnAck is given each acknowledgement, in order. Its error ends Run.
	OnAck func(P, *summaryv1.UpdateResponse) error
	// OnLost is called with the first failure since an acknowledgement, before the retry.
	OnLost func(error)
	// Waiting has the parcels that are not yet acknowledged. The caller may change it between runs.
	Waiting []P

	// deadline is when to give up, unless an acknowledgement comes first.
	deadline time.Time
	retrying bool
}

// IsOutage reports whether an error says nothing of the batch, so that a later try may succeed.
func IsOutage(err error) bool {
	return errors.Is(err, ErrSilent) || status.Code(err) == codes.Unavailable && transport.ErrorInfo(err).GetReason() != "PEER_UNREACHABLE"
}

// Run delivers the waiting parcels and then those of the channel, until that is closed. It fails if
// the oldest is refused, or an outage outlasts its patience. It holds a stream only while parcels are
// waiting, so an idle sender does not mind a restart.
func (s *Sender[P]) Run(ctx context.Context, parcels <-chan P) error {
	for {
		if len(s.Waiting) == 0 {
			p, more := <-parcels
			if !more {
				return nil
			}
			s.Waiting = append(s.Waiting, p)
		}
		if err := s.deliver(ctx, parcels); err != nil {
			return err
		}
	}
}

func (s *Sender[P]) deliver(ctx context.Context, parcels <-chan P) error {
	s.deadline = time.Now().Add(s.Patience)
	for {
		err := s.stream(ctx, parcels)
		if !IsOutage(err) || time.Now().After(s.deadline) {
			return err
		}
		select {
		case <-s.NoRetry:
			return err
		default:
		}
		if !s.retrying {
			s.retrying = true
			s.OnLost(err)
		}
		time.Sleep(retryPause)
	}
}

// stream sends the waiting parcels and any that follow, until all are acknowledged.
func (s *Sender[P]) stream(ctx context.Context, parcels <-chan P) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(max(time.Until(s.deadline), s.Patience/10), func() { cancel(ErrSilent) })
	defer watchdog.Stop()
	stream, err := s.Client.UpdateStream(ctx, grpc.ForceCodecV2(wire.Codec()))
	if err == nil {
		err = s.exchange(stream, parcels, watchdog)
	}
	if status.Code(err) == codes.Canceled && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// reply is an acknowledgement, or the end of the stream.
type reply struct {
	ack *summaryv1.UpdateResponse
	err error
}

func (s *Sender[P]) exchange(stream summaryv1.SummaryService_UpdateStreamClient, parcels <-chan P, watchdog *time.Timer) error {
	// There is room for every reply, so the receiver never waits for a Send that waits for it.
	replies := make(chan reply, maxInFlight+1)
	go receive(stream, replies)
	for sent := 0; len(s.Waiting) > 0; {
		for ; sent < min(len(s.Waiting), maxInFlight); sent++ {
			if err := send(stream, s.Waiting[sent].envelope()); err != nil {
				return err
			}
		}
		wanted := parcels
		if len(s.Waiting) >= maxInFlight {
			wanted = nil
		}
		select {
		case p, more := <-wanted:
			if more {
				s.Waiting = append(s.Waiting, p)
			} else {
				parcels = nil
			}
		case r := <-replies:
			if err := s.acknowledge(r); err != nil {
				return err
			}
			watchdog.Reset(s.Patience)
			sent--
		}
	}
	// All is acknowledged. A clean end only keeps a cancellation out of the server's log.
	if stream.CloseSend() == nil {
		<-replies
	}
	return nil
}

func send(stream summaryv1.SummaryService_UpdateStreamClient, e *Envelope) error {
	if e.Sends == 0 {
		e.FirstSent = time.Now()
	}
	e.Sends++
	// After io.EOF the receiver has the real error.
	if err := stream.SendMsg(&e.Update); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func receive(stream summaryv1.SummaryService_UpdateStreamClient, replies chan<- reply) {
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the server ended the stream")
		}
		replies <- reply{response.GetUpdate(), err}
		if err != nil {
			return
		}
	}
}

func (s *Sender[P]) acknowledge(r reply) error {
	if r.err != nil {
		return r.err
	}
	if err := s.OnAck(s.Waiting[0], r.ack); err != nil {
		return err
	}
	clear(s.Waiting[:1])
	s.Waiting = s.Waiting[1:]
	s.deadline = time.Now().Add(s.Patience)
	s.retrying = false
	return nil
}
