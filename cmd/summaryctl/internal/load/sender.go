package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/transport"
)

// A server that knows files and runs takes only a resent batch for a repeat.
var errNoPlaces = errors.New("the server dropped new rows as repeats, since it does not tell files apart; upgrade summaryd")

// sender adds up the acknowledgements of a load, and explains its failure.
type sender struct {
	Job
	Result
	delivery delivery.Sender[*parcel]
}

// send delivers the parcels to the job's client. Once ctx ends it waits for them, but does not retry.
func send(ctx context.Context, job Job, parcels <-chan *parcel) (Result, error) {
	s := &sender{Job: job, Result: Result{Totals: new(summaryv1.UpdateResponse)}}
	s.delivery = delivery.Sender[*parcel]{
		Client: job.Client, Patience: job.Patience, NoRetry: ctx.Done(), OnAck: s.acknowledge,
		OnLost: func(error) { job.Notef("Lost the server; retrying for %v.", job.Patience) },
	}
	err := s.delivery.Run(context.WithoutCancel(ctx), parcels)
	if err != nil {
		err = s.explain(err)
	}
	return s.Result, err
}

func (s *sender) acknowledge(p *parcel, ack *summaryv1.UpdateResponse) error {
	if ack.GetRepeated() > 0 && p.Sends == 1 {
		return errNoPlaces
	}
	// A resent batch is a repeat when only its first acknowledgement was lost.
	s.Totals.Accepted += ack.GetAccepted() + ack.GetRepeated()
	s.Totals.Expired += ack.GetExpired()
	s.Totals.Created = s.Totals.GetCreated() || ack.GetCreated()
	return nil
}

// doubt counts the rows that may have reached the server, in parcels sent more often than given.
func (s *sender) doubt(sends int) {
	for _, p := range s.delivery.Waiting {
		if p.Sends > sends {
			s.InDoubt += uint64(p.rows)
		}
	}
}

// explain places the server's refusal of the oldest parcel in its file.
func (s *sender) explain(err error) error {
	info := transport.ErrorInfo(err)
	if info == nil || delivery.IsOutage(err) {
		s.doubt(0)
		return err
	}
	s.doubt(1)
	p := s.delivery.Waiting[0]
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
