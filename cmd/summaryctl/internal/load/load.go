// Package load sends files of rows to a summary so that no row is lost or counted twice.
package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const defaultPatience = 30 * time.Second

// Job is one load of files into a summary.
type Job struct {
	Client summaryv1.SummaryServiceClient
	// Nodes, if set, share the rows evenly, in place of Client. They need Create and no Producer.
	Nodes []Node
	// Name is the summary.
	Name string
	// Create, if set, is the spec that the summary is created with, or else must have.
	Create *summaryv1.Spec
	Plan   *input.Plan
	// Paths are read in order. "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Producer, if set, names a lasting sender, whose files are taken up where it left them.
	Producer string
	// Patience is how long to go on without an acknowledgement. Zero is 30 seconds.
	Patience time.Duration
	// Notef tells the user of something that does not stop the load. It is called by one goroutine
	// at a time.
	Notef func(format string, args ...any)
	// Progress, if set, is called for each batch that is read, perhaps while Notef is running.
	Progress func(Progress)
}

// Result is what became of the rows.
type Result struct {
	// Totals adds up the acknowledgements.
	Totals *summaryv1.UpdateResponse
	// InDoubt counts the rows that were sent to a server that then stopped answering.
	InDoubt uint64
	// Gaps says that a node failed, so the rows counted need not be the first ones.
	Gaps    bool
	Skipped input.Skipped
	Doubts  input.Doubts
}

// Run loads the files. Its result holds even with an error: the rows before a bad one are counted.
// When ctx ends it stops reading, and waits for the acknowledgement of the rows that it has read.
func Run(ctx context.Context, job Job) (Result, error) {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	job.Patience, job.Notef = cmp.Or(job.Patience, defaultPatience), serialize(job.Notef)
	parcels := make(chan *parcel)
	r := &reader{Job: job, parcels: parcels, idPrefix: rand.Text()}
	deliver := send
	if len(job.Nodes) > 0 {
		deliver = scatter
	}
	readErr := make(chan error)
	go func() {
		err := r.readAll(reading)
		close(parcels)
		readErr <- err
	}()
	result, err := deliver(ctx, job, parcels)
	stopReading()
	for range parcels { // After a failure, the reader's last batches go nowhere.
	}
	err = cmp.Or(err, <-readErr)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if r.producer != nil {
		result.Totals.Offset = max(result.Totals.Offset, r.producer.firstOffset)
	}
	result.Skipped, result.Doubts = r.skipped, r.doubts
	return result, err
}

func serialize(notef func(string, ...any)) func(string, ...any) {
	var mutex sync.Mutex
	return func(format string, args ...any) {
		mutex.Lock()
		defer mutex.Unlock()
		notef(format, args...)
	}
}

// parcel is a request and where its rows came from.
type parcel struct {
	request *summaryv1.UpdateRequest
	file    string
	batch   *input.Batch
	// The request holds this many rows of the batch, from the first on.
	first, rows int
	// sends counts the streams that have carried it.
	sends int
}

// line returns the line on which a row of the request starts. Rows count from 0.
func (p *parcel) line(row int) int { return p.batch.Line(p.first + row) }
