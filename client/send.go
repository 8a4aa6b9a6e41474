package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/internal/wire"
)

const (
	// linger is how long a batch waits for more rows.
	linger = 100 * time.Millisecond
	// patience is how long a stream may go without an acknowledgement before another is tried.
	patience = 30 * time.Second
	// overloadPause comes before the retry of a batch for which the server had no room.
	overloadPause = time.Second
	// maxDoubt is under the hour for which a server remembers a request id. Later, a retry could count twice.
	maxDoubt = 50 * time.Minute
)

// batch is rows that are cut, and named by a request id.
type batch struct {
	delivery.Envelope
	// bytes is its share of the recorder's heldBytes.
	rows, bytes int
}

// spares has full batches that are done with, for their memory.
var spares sync.Pool

// cut turns the open rows into a batch. The lock is held.
func (r *Recorder) cut() {
	b := &batch{rows: r.open.rows, bytes: r.open.bytes}
	var spare []byte
	if b.bytes >= maxBatchBytes {
		if done, ok := spares.Get().(*batch); ok {
			spare = done.Update.Batch
		}
	}
	b.Update = r.request(r.idPrefix+strconv.FormatUint(r.taken, 10), r.open.take(&r.shape, spare))
	r.full = append(r.full, b)
}

func (r *Recorder) request(id string, rows wire.Batch) wire.StreamUpdate {
	return wire.StreamUpdate{Request: &summaryv1.UpdateRequest{Name: r.name, Spec: r.create, RequestId: id}, Batch: rows}
}

// cutBatches passes the batches on. While the sender takes none it cuts none, so an outage makes few and large ones.
func (r *Recorder) cutBatches(ctx context.Context, batches chan<- *batch) {
	defer close(batches)
	var lingered <-chan time.Time
	for overdue := false; ; {
		b, hasOpenRows := r.next(overdue)
		overdue = false
		if b != nil {
			lingered = nil
			select {
			case batches <- b:
				continue
			case <-ctx.Done():
				return
			}
		}
		if hasOpenRows && lingered == nil {
			lingered = time.After(linger)
		}
		select {
		case <-r.due:
		case <-lingered:
			lingered, overdue = nil, true
		case <-ctx.Done():
			return
		}
	}
}

// next returns the batch to send now, or nil.
func (r *Recorder) next(overdue bool) (_ *batch, hasOpenRows bool) {
	r.lock.Lock()
	defer r.lock.Unlock()
	awaited := r.taken-uint64(r.open.rows) < r.flushTo
	if len(r.full) == 0 && r.open.rows > 0 && (overdue || awaited) {
		r.cut()
	}
	if len(r.full) == 0 {
		return nil, r.open.rows > 0
	}
	b := r.full[0]
	r.full = slices.Delete(r.full, 0, 1)
	return b, false
}

// deliver sends the batches until ctx ends.
func (r *Recorder) deliver(ctx context.Context, service summaryv1.SummaryServiceClient, batches <-chan *batch) {
	sender := delivery.Sender[*batch]{Client: service, Patience: patience, OnAck: r.acknowledge, OnLost: r.noteOutage}
	for {
		err := sender.Run(ctx, batches)
		if err == nil || ctx.Err() != nil {
			return
		}
		oldest, refusal := sender.Waiting[0], transport.ErrorInfo(err)
		switch {
		case mayPass(err):
			r.noteOutage(err)
			for len(sender.Waiting) > 0 && sender.Waiting[0].Sends > 0 && time.Since(sender.Waiting[0].FirstSent) > maxDoubt {
				r.fail(sender.Waiting[0], fmt.Errorf("whether they arrived is not known after %v: %w", maxDoubt, err))
				sender.Waiting = sender.Waiting[1:]
			}
			select {
			case <-time.After(overloadPause):
			case <-ctx.Done():
			}
		case oldest.rows > 1 && (refusal.GetMetadata()["row"] != "" || refusal.GetReason() == "WEIGHT_OVERFLOW"):
			sender.Waiting = slices.Replace(sender.Waiting, 0, 1, r.halve(oldest)...)
		default:
			r.fail(oldest, err)
			sender.Waiting = sender.Waiting[1:]
		}
	}
}

// mayPass reports whether an error is of the server's state, and not of the rows or their summary.
func mayPass(err error) bool {
	switch limit := transport.ErrorInfo(err).GetMetadata(); status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Unknown:
		return true
	case codes.ResourceExhausted:
		return limit["cells"] == "" && limit["max_batch_bytes"] == ""
	default:
		return false
	}
}

// halve splits a batch that has a bad row, so that in the end only that row is refused.
func (r *Recorder) halve(b *batch) (halves []*batch) {
	for i, rows := range b.Update.Batch.Deal(0, b.rows, 2) {
		half := &batch{rows: wire.Share(i, b.rows, 2), bytes: wire.Share(i, b.bytes, 2)}
		half.Update = r.request(b.Update.Request.GetRequestId()+string(rune('a'+i)), rows)
		halves = append(halves, half)
	}
	return halves
}

func (r *Recorder) noteOutage(err error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.outage = err
}

func (r *Recorder) acknowledge(b *batch, ack *summaryv1.UpdateResponse) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	// A batch is a repeat when only its first acknowledgement was lost.
	r.stats.Counted += ack.GetAccepted() + ack.GetRepeated()
	r.stats.Expired += ack.GetExpired()
	r.settle(b)
	// A stream that broke may still be reading a batch that was sent twice.
	if b.Sends == 1 && b.bytes >= maxBatchBytes {
		spares.Put(b)
	}
	return nil
}

func (r *Recorder) fail(b *batch, cause error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.stats.Failed += uint64(b.rows)
	r.failure = cmp.Or(r.failure, fmt.Errorf("summaryd: summary %s: %d rows failed: %w", r.name, b.rows, cause))
	r.settle(b)
}

func (r *Recorder) settle(b *batch) {
	r.settled += uint64(b.rows)
	r.heldBytes -= b.bytes
	r.outage = nil
	r.announceChange()
}
