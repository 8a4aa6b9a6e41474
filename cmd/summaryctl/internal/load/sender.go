package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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

var (
	errSilent = errors.New("the server has stopped answering")
	// A server that knows files and runs takes only a resent batch for a repeat.
	errNoPlaces = errors.New("the server dropped new rows as repeats, since it does not tell files apart; upgrade summaryd")
)

// sender delivers parcels in order. It keeps each until it is acknowledged, and sends it again on a
// new stream if the old one breaks. Ids or offsets let the server drop what it already has.
type sender struct {
	Job
	Result
	parcels <-chan *parcel
	waiting []*parcel
	// deadline is when to give up, unless an acknowledgement comes first.
	deadline time.Time
	retrying bool
}

// send delivers the parcels to the job's client. It holds a stream only while parcels are waiting, so
// an idle load does not mind a restart.
func send(ctx context.Context, job Job, parcels <-chan *parcel) (Result, error) {
	s := &sender{Job: job, parcels: parcels, Result: Result{Totals: new(summaryv1.UpdateResponse)}}
	for p := range parcels {
		s.waiting, s.deadline = append(s.waiting, p), time.Now().Add(s.Patience)
		if err := s.deliver(ctx); err != nil {
			return s.Result, err
		}
	}
	return s.Result, nil
}

func (s *sender) deliver(ctx context.Context) error {
	for {
		err := s.stream(context.WithoutCancel(ctx))
		switch {
		case err == nil:
			return nil
		case status.Code(err) != codes.Unavailable && !errors.Is(err, errSilent),
			transport.ErrorInfo(err).GetReason() == "PEER_UNREACHABLE":
			return s.refusal(err)
		case ctx.Err() != nil || time.Now().After(s.deadline):
			s.doubt(0)
			return err
		case !s.retrying:
			s.retrying = true
			s.Notef("Lost the server; retrying for %v.", s.Patience)
		}
		time.Sleep(retryPause)
	}
}

// doubt counts the rows that may have reached the server, in parcels sent more often than given.
func (s *sender) doubt(sends int) {
	for _, p := range s.waiting {
		if p.sends > sends {
			s.InDoubt += uint64(p.rows)
		}
	}
}

// stream sends the waiting parcels and any that follow, until all are acknowledged.
func (s *sender) stream(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(max(time.Until(s.deadline), s.Patience/10), func() { cancel(errSilent) })
	defer watchdog.Stop()
	stream, err := s.Client.UpdateStream(ctx, grpc.ForceCodecV2(wire.Codec()))
	if err == nil {
		err = s.exchange(stream, watchdog)
	}
	if status.Code(err) == codes.Canceled && ctx.Err() != nil {
		return errSilent
	}
	return err
}

// reply is an acknowledgement, or the end of the stream.
type reply struct {
	ack *summaryv1.UpdateResponse
	err error
}

func (s *sender) exchange(stream summaryv1.SummaryService_UpdateStreamClient, watchdog *time.Timer) error {
	// There is room for every reply, so the receiver never waits for a Send that waits for it.
	replies := make(chan reply, maxInFlight+1)
	go receive(stream, replies)
	sent := 0
	for incoming := s.parcels; len(s.waiting) > 0; {
		for ; sent < len(s.waiting); sent++ {
			s.waiting[sent].sends++
			// After io.EOF the receiver has the real error.
			err := stream.SendMsg(&s.waiting[sent].update)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		wanted := incoming
		if len(s.waiting) == maxInFlight {
			wanted = nil
		}
		select {
		case p, more := <-wanted:
			if more {
				s.waiting = append(s.waiting, p)
			} else {
				incoming = nil
			}
		case r := <-replies:
			if r.err != nil {
				return r.err
			}
			if r.ack.GetRepeated() > 0 && s.waiting[0].sends == 1 {
				return errNoPlaces
			}
			s.acknowledge(r.ack)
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

func receive(stream summaryv1.SummaryService_UpdateStreamClient, replies chan<- reply) {
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the server ended the stream")
		}
		if replies <- (reply{response.GetUpdate(), err}); err != nil {
			return
		}
	}
}

func (s *sender) acknowledge(ack *summaryv1.UpdateResponse) {
	// A resent batch is a repeat when only its first acknowledgement was lost.
	s.Totals.Accepted += ack.GetAccepted() + ack.GetRepeated()
	s.Totals.Expired += ack.GetExpired()
	s.Totals.Created = s.Totals.GetCreated() || ack.GetCreated()
	s.waiting, s.deadline, s.retrying = s.waiting[1:], time.Now().Add(s.Patience), false
}

// refusal places the server's refusal of the oldest parcel in its file.
func (s *sender) refusal(err error) error {
	info := transport.ErrorInfo(err)
	if info == nil || info.GetReason() == "STORAGE_FAILED" {
		s.doubt(0)
		return err
	}
	s.doubt(1)
	p := s.waiting[0]
	switch row, _ := strconv.Atoi(info.GetMetadata()["row"]); {
	case info.GetReason() == "PRODUCER_BUSY":
		return fmt.Errorf("another update is loading %s; let it end, and run this one again", cmp.Or(p.file, "one of these files"))
	case row >= 1 && row <= p.rows:
		cause := strings.TrimPrefix(status.Convert(err).Message(), fmt.Sprintf("batch row %d: ", row))
		if len(s.Nodes) > 0 {
			return fmt.Errorf("%s:%d: %s; this node counted no row from line %d on", p.file, p.line(row-1), cause, p.line(0))
		}
		return fmt.Errorf("%s:%d: %s; no row from line %d on was counted", p.file, p.line(row-1), cause, p.line(0))
	case s.Totals.GetAccepted() > 0 && p.rows > 0:
		return fmt.Errorf("%s, from line %d on: %w", p.file, p.line(0), err)
	default:
		return err
	}
}
