// Package load sends files of rows to a summary so that no row is lost or counted twice.
package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/rows"
)

const defaultPatience = 30 * time.Second

// ErrAllDropped is the error of a load that read rows, all of which were skipped or had expired.
var ErrAllDropped = errors.New("every row was skipped")

// Job is one load of files into a summary.
type Job struct {
	Client summaryv1.SummaryServiceClient
	// Nodes, if set, share the rows evenly, in place of Client, starting with the first. They need Create
	// and no Producer.
	Nodes []Node
	// Name is the summary.
	Name string
	// Create, if set, is the spec that the summary is created with, or else must have.
	Create *summaryv1.Spec
	Plan   *rows.Plan
	// Paths are read in order. "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Remember has the summary keep a place in each regular file, from which a later load goes on.
	Remember bool
	// Producer, if set, names the places in place of the host and the plan, and gives pipes one too.
	// It needs Remember.
	Producer string
	// Again counts each file from its start. Resume goes on from a place that may be the file's.
	Again, Resume bool
	// Reload counts the plan's range anew, once for each erase. It needs Remember, and not Again.
	Reload bool
	// Reading is the flags that say how the text is written, and so which rows are bad.
	Reading string
	// CheckFile, if set, may refuse a file whose header has been read.
	CheckFile func(context.Context, *rows.Reader) error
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
	Skipped rows.Skipped
	Doubts  rows.Doubts
	// Unchanged names the files that had no rows beyond those that were counted before.
	Unchanged []string
}

// Run loads the files. Its result holds even with an error: the rows before a bad one are counted.
// When ctx ends it stops reading, and waits for the acknowledgement of the rows that it has read.
func Run(ctx context.Context, job Job) (Result, error) {
	results, err := run(ctx, job.Plan, job)
	return results[0], err
}

// RunTogether is Run for several summaries, whose jobs have the same files, and plans that can be read
// together. Each summary keeps its own places. Those that stand at one place in a file share one pass.
func RunTogether(ctx context.Context, jobs ...Job) ([]Result, error) {
	var plans []*rows.Plan
	for _, job := range jobs {
		plans = append(plans, job.Plan)
	}
	return run(ctx, rows.Together(plans...), jobs...)
}

func run(ctx context.Context, plan *rows.Plan, jobs ...Job) ([]Result, error) {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var noting sync.Mutex
	var sending sync.WaitGroup
	readers, results, errs := make([]*reader, len(jobs)), make([]Result, len(jobs)), make([]error, len(jobs))
	for i, job := range jobs {
		job.Patience, job.Notef = cmp.Or(job.Patience, defaultPatience), serialize(&noting, job.Notef)
		parcels := make(chan *parcel)
		readers[i] = newReader(job, plan, i, parcels)
		deliver := send
		if len(job.Nodes) > 0 {
			deliver = scatter
		}
		sending.Go(func() {
			results[i], errs[i] = deliver(ctx, job, parcels)
			stopReading()
			for range parcels { // After a failure, the reader's last batches go nowhere.
			}
		})
	}
	readErr := readAll(reading, readers)
	for _, r := range readers {
		close(r.parcels)
	}
	sending.Wait()
	err := cmp.Or(cmp.Or(errs...), readErr)
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	for i, r := range readers {
		err = cmp.Or(err, r.complete(&results[i]))
	}
	return results, err
}

// complete adds what the reader knows to a result. It returns ErrAllDropped if that is so.
func (r *reader) complete(result *Result) error {
	result.Skipped, result.Doubts, result.Unchanged = r.skipped, r.doubts, r.unchanged
	totals := result.Totals
	totals.Skipped = r.skipped.Rows()
	if r.Producer != "" && r.producer != nil {
		totals.Offset = r.producer.rows()
	}
	if totals.GetAccepted()+r.skipped.Filtered == 0 && totals.GetSkipped()+totals.GetExpired() > 0 {
		return ErrAllDropped
	}
	return nil
}

func serialize(mutex *sync.Mutex, notef func(string, ...any)) func(string, ...any) {
	return func(format string, args ...any) {
		mutex.Lock()
		defer mutex.Unlock()
		notef(format, args...)
	}
}

// parcel is a request and where its rows came from.
type parcel struct {
	delivery.Envelope
	file  string
	batch *rows.Batch
	// The request holds this many rows of the batch: the first, and others at that step.
	first, step, rows int
	// node is its index among those that share the load.
	node int
}

// line returns the line on which a row of the request starts. Rows count from 0.
func (p *parcel) line(row int) int { return p.batch.Line(p.first + row*p.step) }
