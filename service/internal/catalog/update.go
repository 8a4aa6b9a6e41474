package catalog

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const maxIDBytes = 256

// Update is one batch and where it goes.
type Update struct {
	Name string
	// Spec, if set, creates a missing summary and must match an existing one.
	Spec *summaryv1.Spec
	// Batch is an encoded summary.v1.Batch. It must not change.
	Batch []byte

	RequestID string
	model.Source
	Offset uint64
	Cursor []byte
	Run    uint64
	// inherited is the source's place in an origin that a replica does not hold.
	inherited *model.Place

	// Check, if set, can refuse the update once the summary's spec is known.
	Check func(*model.Spec) error
	// Chain, if set, ties the update to those submitted before it.
	Chain *Chain
}

// Chain links updates: once one has failed, none after it is applied. The zero value is ready.
type Chain struct{ broken bool }

// Receipt says what became of an update that is on disk.
type Receipt struct {
	Summary                     *Summary
	Accepted, Repeated, Expired int
	// Offset is the producer's, after the update.
	Offset  uint64
	Created bool
}

// Proto returns the receipt as a reply.
func (r Receipt) Proto() *summaryv1.UpdateResponse {
	return &summaryv1.UpdateResponse{
		Accepted: uint64(r.Accepted), Repeated: uint64(r.Repeated), Expired: uint64(r.Expired), Offset: r.Offset, Created: r.Created,
	}
}

// ReceiptOf returns the receipt that a reply stands for. It has no Summary.
func ReceiptOf(reply *summaryv1.UpdateResponse) Receipt {
	return Receipt{Accepted: int(reply.GetAccepted()), Repeated: int(reply.GetRepeated()), Expired: int(reply.GetExpired()), Offset: reply.GetOffset()}
}

// Sender submits the updates of one call, of which none is applied after one that failed.
type Sender func(context.Context, Update) (Wait, error)

// Wait returns what became of an update.
type Wait func(context.Context) (Receipt, error)

// NewSender returns a Sender whose updates form one Chain.
func (c *Catalog) NewSender() Sender {
	var chain Chain
	return func(ctx context.Context, update Update) (Wait, error) {
		update.Chain = &chain
		ticket, err := c.Submit(ctx, update)
		return ticket.Wait, err
	}
}

// Ticket stands for an update that is waiting its turn.
type Ticket struct{ *write }

// write is an update on its way from Submit to its acknowledgement.
type write struct {
	Update
	rows *model.Batch
	// digest is that of the rows, if they have a request id.
	digest uint64
	// place is where the write leaves its source, if it moves it.
	place       *model.Place
	newProducer bool
	// logged is false for a repeat that changes nothing.
	logged bool
	// promised is its part of the memory budget until it is acknowledged.
	promised int64
	// undo takes back what admission noted, if the commit fails.
	undo func()

	receipt Receipt
	err     error
	done    chan struct{}
}

// Submit checks an update and queues it, waiting while too much is queued already. Updates that
// one goroutine submits are applied in that order.
func (c *Catalog) Submit(ctx context.Context, update Update) (Ticket, error) {
	w, err := c.prepare(update)
	if err != nil {
		return Ticket{}, err
	}
	mayCreate := w.receipt.Summary == nil
	if err := c.room.Acquire(ctx, w.cost()); err != nil {
		return Ticket{}, err
	}
	if err := c.enqueue(ctx, job{write: w}); err != nil {
		c.room.Release(w.cost())
		return Ticket{}, err
	}
	if mayCreate {
		<-w.done // The caller's next update must find the summary.
	}
	return Ticket{w}, nil
}

// Wait returns once the update is on disk and applied, or has failed. If the context ends first,
// the update may still be applied.
func (t Ticket) Wait(ctx context.Context) (Receipt, error) {
	select {
	case <-t.done:
		return t.receipt, t.err
	case <-ctx.Done():
		return Receipt{}, ctx.Err()
	}
}

// prepare does all the checks that need no turn in the queue.
func (c *Catalog) prepare(update Update) (*write, error) {
	summary, spec, err := c.target(update)
	if err != nil {
		return nil, err
	}
	rows, err := update.read(spec)
	if err != nil {
		return nil, err
	}
	w := &write{Update: update, rows: rows, receipt: Receipt{Summary: summary}, done: make(chan struct{})}
	if w.RequestID != "" {
		w.digest = rows.Digest(rows.Rows)
	}
	return w, nil
}

func (u *Update) read(spec *model.Spec) (*model.Batch, error) {
	if err := u.checkRetryFields(); err != nil {
		return nil, err
	}
	rows, err := model.ReadBatch(u.Batch, spec)
	if err == nil && u.Check != nil {
		err = u.Check(spec)
	}
	return rows, err
}

// Fits does the checks that need only the spec of the update's summary.
func (u *Update) Fits(spec *model.Spec) error {
	if u.Spec != nil {
		given, err := model.NewSpec(u.Spec)
		if err == nil {
			err = spec.Accepts(given, "summary "+u.Name)
		}
		if err != nil {
			return err
		}
	}
	_, err := u.read(spec)
	return err
}

// target returns an update's spec, and its summary unless that is still to be created.
func (c *Catalog) target(update Update) (*Summary, *model.Spec, error) {
	summary, err := c.Find(update.Name)
	if err != nil && (update.Spec == nil || fault.ReasonOf(err) != fault.SummaryNotFound) {
		return nil, nil, err
	}
	if update.Spec == nil {
		return summary, summary.Spec, nil
	}
	spec, err := model.NewSpec(update.Spec)
	if err != nil || summary == nil {
		return nil, spec, err
	}
	return summary, summary.Spec, summary.Spec.Accepts(spec, "summary "+summary.Name)
}

func (u *Update) checkRetryFields() error {
	switch {
	case u.RequestID != "" && u.Producer != "":
		return fault.New(fault.InvalidRequest, "give request_id or producer, but not both")
	case u.Producer == "" && (u.Offset != 0 || len(u.Cursor) > 0 || u.File != "" || u.Run != 0):
		return fault.New(fault.InvalidRequest, "offset and cursor need a producer, and so do file and run")
	case len(u.RequestID) > maxIDBytes || len(u.Producer) > model.MaxProducerBytes:
		return fault.New(fault.InvalidRequest, "request_id and producer take at most %d bytes", maxIDBytes)
	case len(u.Cursor) > model.MaxCursorBytes:
		return fault.New(fault.InvalidRequest, "the cursor has %d bytes; the limit is %d", len(u.Cursor), model.MaxCursorBytes)
	case len(u.File) > model.MaxFileBytes || (u.File != "" && len(u.Cursor) > model.MaxFileCursorBytes):
		return fault.New(fault.InvalidRequest, "a file takes at most %d bytes, and its cursor %d", model.MaxFileBytes, model.MaxFileCursorBytes)
	}
	return nil
}

// cost is about the memory that the write holds: its bytes, and its decoded columns.
func (w *write) cost() int64 { return min(int64(len(w.Batch)+8*w.rows.Rows+512), maxWaitingBytes) }
