package catalog

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/semaphore"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// write is an update on its way from Submit to its acknowledgement.
type write struct {
	*state.Write
	summary *summary
	creates bool
	// It holds cost of lane, unless that is nil, and 1 of its summary's gate if inGate.
	lane   *semaphore.Weighted
	cost   int64
	inGate bool

	response *summaryv1.UpdateResponse
	err      error
	done     chan struct{}
}

var errDeleted = errors.New("the summary was deleted")

// Submit checks an update and queues it, waiting while there is no room. Updates that one goroutine
// submits are applied in that order.
func (c *Catalog) Submit(ctx context.Context, update state.Update) (state.Wait, error) {
	for {
		w, err := c.prepare(ctx, update)
		if err != nil {
			return nil, err
		}
		if err = c.submit(ctx, w); !errors.Is(err, errDeleted) {
			return w.wait, err
		}
	}
}

// prepare checks an update, and finds or makes its summary.
func (c *Catalog) prepare(ctx context.Context, update state.Update) (w *write, err error) {
	w = &write{}
	if w.summary, err = c.find(update.Name); err == nil {
		w.Write, err = update.Prepare(w.summary.Spec())
		return w, err
	}
	if update.Spec == nil || fault.ReasonOf(err) != fault.SummaryNotFound {
		return nil, err
	}
	spec, err := model.NewSpec(update.Spec)
	if err != nil {
		return nil, err
	}
	if w.Write, err = update.Prepare(spec); err != nil {
		return nil, err
	}
	if w.summary, w.creates, err = c.findOrMake(ctx, update.Name, spec); err != nil || w.creates {
		return w, err
	}
	w.Write, err = update.Prepare(w.summary.Spec())
	return w, err
}

// submit queues a write. If it creates its summary, it waits for it, since the caller's next must find that.
func (c *Catalog) submit(ctx context.Context, w *write) error {
	if w.creates {
		defer c.finishMaking(w.summary)
	}
	c.begin(w)
	creates, done := w.creates, w.done
	if err := c.approach(ctx, w); err != nil {
		c.finish(w, nil, err)
		return err
	}
	if creates {
		<-done
	}
	return nil
}

func (c *Catalog) begin(w *write) {
	w.Summary, w.done = w.summary.Summary, make(chan struct{})
	w.Rows.Time = c.Now()
	w.cost = int64(len(w.Batch) + 8*w.Rows.Rows + 512)
}

// approach does all the waiting that writes need, so that the committer does none, and queues them as one.
func (c *Catalog) approach(ctx context.Context, writes ...*write) error {
	for _, w := range writes {
		if err := cmp.Or(w.summary.damage(), w.Rows.CheckAhead(w.Rows.NowMs)); err != nil {
			return err
		}
	}
	if err := c.makeRoom(ctx, writes); err != nil {
		return err
	}
	for _, w := range writes {
		if err := c.enter(ctx, w); err != nil {
			return err
		}
	}
	return c.enqueue(ctx, job{writes: writes})
}

// enter takes a write's part of its summary's gate, and brings its cells into the head.
func (c *Catalog) enter(ctx context.Context, w *write) error {
	if err := w.summary.gate.Acquire(ctx, 1); err != nil {
		return err
	}
	w.inGate = true
	if w.summary.deleted {
		return errDeleted
	}
	w.Rows.Spec = w.summary.Spec() // It may have been altered while the write waited.
	return c.recall(ctx, w.summary, w.Rows, w.summary.flights.begin(w))
}

// finish gives back all that a write holds, and acknowledges it.
func (c *Catalog) finish(w *write, response *summaryv1.UpdateResponse, err error) {
	c.Unreserve(w.Write)
	if w.inGate {
		w.summary.flights.end(w)
		w.summary.gate.Release(1)
	}
	if w.lane != nil {
		w.lane.Release(w.cost)
	}
	w.Write = nil // A slow reader of acknowledgements must not keep the rows in memory.
	w.response, w.err = response, err
	close(w.done)
	c.progress.announce()
}

func (w *write) wait(ctx context.Context) (*summaryv1.UpdateResponse, error) {
	select {
	case <-w.done:
		return w.response, w.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Producer says where a producer left off, after every update submitted so far.
func (c *Catalog) Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error) {
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	var positions []model.Position
	err = s.exclusive(ctx, func() error {
		s.Locked(func(data *model.Summary) { positions = data.Lineage(c.Homes.All).Of(producer, c.Now().TrustedMs) })
		return nil
	})
	if err != nil {
		return nil, err
	}
	return state.DescribeProducer(name, positions)
}
