package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	defaultMaxBytes = 16 << 20
	// maxBatchBytes fits in a NATS message with room to spare.
	maxBatchBytes = 256 << 10
)

// Row is one event. A summary takes the value or the item, as its kind says.
type Row struct {
	// Value also places the row in a bin, if the summary has bins.
	Value float64
	Item  string
	// Labels has a value for each label of the summary's spec, in that order.
	Labels []string
	// Weight is how many times the row counts. 0 is once.
	Weight uint64
	// Time places the row in a bucket, if the summary has time buckets. The zero time is now.
	Time time.Time
}

// Stats counts a recorder's rows. Each is in one of the counts.
type Stats struct {
	// Pending rows are not yet acknowledged. Counted ones are on the server's disk.
	Pending, Counted uint64
	// Expired rows were older than the summary retains.
	Expired uint64
	// Dropped rows found the recorder full or closed.
	Dropped uint64
	// Failed rows were invalid, were refused by the server, or were given up unacknowledged.
	Failed uint64
}

// Recorder adds rows to one summary, in the order of the calls. Its methods may be called concurrently.
type Recorder struct {
	shape
	name string
	// create makes the summary again if it is deleted. It may be nil.
	create               *summaryv1.Spec
	maxBytes, batchBytes int
	dropWhenFull         bool
	idPrefix             string
	// due tells cutBatches that it has work.
	due chan struct{}

	lock sync.Mutex
	open columns
	// full has the batches that are cut and not yet with the sender.
	full []*batch
	// heldBytes is the size of the pending rows.
	heldBytes int
	stats     Stats
	// Rows settle in order. Of those taken, settled are acknowledged or have failed, and a flush waits for flushTo.
	taken, settled, flushTo uint64
	// changed is closed when rows settle or the recorder closes. It is nil while nobody waits.
	changed chan struct{}
	closed  bool
	// failure is the first since the last Flush, and outage is why the oldest batch is being retried.
	failure, outage error
}

func newRecorder(name string, spec *summaryv1.Spec, options RecorderOptions) (*Recorder, error) {
	shape, err := shapeOf(spec)
	if err != nil {
		return nil, fmt.Errorf("summaryd: summary %s: %w", name, err)
	}
	r := &Recorder{
		shape: shape, name: name, create: proto.CloneOf(options.Spec), idPrefix: rand.Text(), due: make(chan struct{}, 1),
		maxBytes: cmp.Or(options.MaxBytes, defaultMaxBytes), dropWhenFull: options.DropWhenFull,
	}
	r.batchBytes = min(maxBatchBytes, r.maxBytes/4)
	r.open.labels = make([][]byte, len(shape.labels))
	return r, nil
}

// Value records a value, now. It is Record for a kind that takes values.
func (r *Recorder) Value(ctx context.Context, value float64, labels ...string) error {
	if r.takesItems {
		return r.reject(errTakesItems)
	}
	return r.record(ctx, &Row{Value: value, Labels: labels})
}

// Item records an item, now. It is Record for a kind that takes items.
func (r *Recorder) Item(ctx context.Context, item string, labels ...string) error {
	if !r.takesItems || r.binned {
		return r.reject(errNeedsValue)
	}
	return r.record(ctx, &Row{Item: item, Labels: labels})
}

// Record adds a row to the next batch, which leaves within a tenth of a second. If the recorder is full
// it waits for as long as ctx allows. An error means that this row, and no other, is not counted.
func (r *Recorder) Record(ctx context.Context, row Row) error { return r.record(ctx, &row) }

func (r *Recorder) record(ctx context.Context, row *Row) error {
	timeMs, err := r.check(row)
	if err != nil {
		return r.reject(err)
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.heldBytes >= r.maxBytes || r.closed {
		if err := r.awaitRoom(ctx); err != nil {
			r.stats.Dropped++
			return err
		}
	}
	r.heldBytes += r.open.add(&r.shape, row, timeMs)
	r.taken++
	switch {
	case r.open.bytes >= r.batchBytes:
		r.cut()
		r.wake()
	case r.open.rows == 1:
		r.wake()
	}
	return nil
}

func (r *Recorder) reject(cause error) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.stats.Failed++
	return fmt.Errorf("summaryd: summary %s: %w", r.name, cause)
}

func (r *Recorder) awaitRoom(ctx context.Context) error {
	for !r.closed && r.heldBytes >= r.maxBytes {
		if r.dropWhenFull {
			return ErrFull
		}
		if err := r.awaitChange(ctx); err != nil {
			return err
		}
	}
	if r.closed {
		return ErrClosed
	}
	return nil
}

// awaitChange lets go of the lock while it waits.
func (r *Recorder) awaitChange(ctx context.Context) error {
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	changed := r.changed
	r.lock.Unlock()
	defer r.lock.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Recorder) announceChange() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *Recorder) wake() {
	select {
	case r.due <- struct{}{}:
	default:
	}
}

// Flush waits until the rows recorded so far are on the server's disk, or ctx ends. It also returns
// the first failure since the last Flush of rows that Record had taken.
func (r *Recorder) Flush(ctx context.Context) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	target := r.taken
	r.flushTo = target
	r.wake()
	var late error
	for r.settled < target && late == nil {
		late = r.awaitChange(ctx)
	}
	failure := r.failure
	r.failure = nil
	if r.settled >= target {
		return failure
	}
	return errors.Join(failure, fmt.Errorf("summaryd: summary %s: %d rows are not acknowledged: %w", r.name, target-r.settled, late), r.outage)
}

// Stats returns what has become of the rows so far.
func (r *Recorder) Stats() Stats {
	r.lock.Lock()
	defer r.lock.Unlock()
	stats := r.stats
	stats.Pending = r.taken - r.settled
	return stats
}

// shut turns away new rows, and sends the rest at once.
func (r *Recorder) shut() {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.closed = true
	r.flushTo = r.taken
	r.announceChange()
	r.wake()
}

// abandon gives up the pending rows, once nothing sends them.
func (r *Recorder) abandon() {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.settled < r.taken {
		r.stats.Failed += r.taken - r.settled
		r.failure = ErrClosed
	}
	r.settled = r.taken
	r.open, r.full = columns{}, nil
	r.announceChange()
}
