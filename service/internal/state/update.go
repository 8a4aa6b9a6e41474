package state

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
	// Inherited is the source's place in an origin that the machine does not hold.
	Inherited *model.Place

	// Check, if set, can refuse the update once the summary's spec is known.
	Check func(*model.Spec) error
	// AsksCluster is set if the update carries a query of all nodes.
	AsksCluster bool
	// FairShare refuses the update, as full, before its summary crowds the others out of memory.
	FairShare bool
	// Chain, if set, ties the update to those submitted before it.
	Chain *Chain
}

// Chain links updates: once one has failed, none after it is applied. The zero value is ready.
type Chain struct{ Broken bool }

// Sender submits the updates of one call, of which none is applied after one that failed.
type Sender func(context.Context, Update) (Wait, error)

// Wait returns once an update is stored and applied, or has failed. If the context ends first, the
// update may still be applied.
type Wait func(context.Context) (*summaryv1.UpdateResponse, error)

// Write is a valid update on its way through a machine. The backend sets Summary and the time of Rows.
type Write struct {
	Update
	Summary *Summary
	Rows    *model.Batch
	// digest is that of the rows, if they have a request id.
	digest uint64

	// NoRoom, if set, refuses the write unless it is a repeat.
	NoRoom error
	// Reserve sets these.
	promisedCells int
	promisedBytes int64
	// beside is what is promised to the writes that can only go together with this one.
	beside int64

	// Admit sets the rest. Changes is false for a repeat that need not be logged.
	Changes  bool
	repeated int
	// offset is the producer's after the write, and place is nil unless the write moves it.
	offset      uint64
	place       *model.Place
	newProducer bool
	undo        func()
}

// Prepare does the checks that need only the spec of the update's summary.
func (u Update) Prepare(spec *model.Spec) (*Write, error) {
	if u.Spec != nil {
		asked, err := model.NewSpec(u.Spec)
		if err != nil {
			return nil, err
		}
		if err := spec.Accepts(asked, "summary "+u.Name); err != nil {
			return nil, err
		}
	}
	if err := u.checkRetryFields(); err != nil {
		return nil, err
	}
	rows, err := model.ReadBatch(u.Batch, spec)
	if err == nil && u.Check != nil {
		err = u.Check(spec)
	}
	if err != nil {
		return nil, err
	}
	w := &Write{Update: u, Rows: rows}
	if u.RequestID != "" {
		w.digest = rows.Digest(rows.Rows)
	}
	return w, nil
}

func (u Update) checkRetryFields() error {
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
