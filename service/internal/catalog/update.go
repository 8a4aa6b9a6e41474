package catalog

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// write is an update on its way from Submit to its acknowledgement.
type write struct {
	*state.Write
	// cost is about the memory that it holds: its bytes, and its decoded columns.
	cost    int64
	creates bool

	response *summaryv1.UpdateResponse
	err      error
	done     chan struct{}
}

// Submit checks an update and queues it, waiting while too much is queued already. Updates that
// one goroutine submits are applied in that order.
func (c *Catalog) Submit(ctx context.Context, update state.Update) (state.Wait, error) {
	summary, spec, err := c.target(update)
	if err != nil {
		return nil, err
	}
	prepared, err := update.Prepare(spec)
	if err != nil {
		return nil, err
	}
	prepared.Summary = summary
	w := &write{Write: prepared, cost: min(int64(len(update.Batch)+8*prepared.Rows.Rows+512), maxWaitingBytes), done: make(chan struct{})}
	if err := c.room.Acquire(ctx, w.cost); err != nil {
		return nil, err
	}
	if err := c.enqueue(ctx, job{write: w}); err != nil {
		c.room.Release(w.cost)
		return nil, err
	}
	if summary == nil {
		<-w.done // The caller's next update must find the summary.
	}
	return w.wait, nil
}

func (w *write) wait(ctx context.Context) (*summaryv1.UpdateResponse, error) {
	select {
	case <-w.done:
		return w.response, w.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// target returns an update's spec, and its summary unless that is still to be created.
func (c *Catalog) target(update state.Update) (*state.Summary, *model.Spec, error) {
	summary, err := c.Find(update.Name)
	switch {
	case err == nil:
		return summary, summary.Spec, nil
	case update.Spec == nil || fault.ReasonOf(err) != fault.SummaryNotFound:
		return nil, nil, err
	default:
		spec, err := model.NewSpec(update.Spec)
		return nil, spec, err
	}
}

// admit finds or makes the summary of a write that had none when it was submitted, or whose summary has
// been deleted since, and then lets the machine decide.
func (c *Catalog) admit(w *write) (err error) {
	if c.halted != nil {
		return c.halted
	}
	if w.Summary == nil || w.Summary.Deleted {
		if w.Spec != nil {
			w.Summary, w.creates, err = c.findOrMake(w.Name, w.Rows.Spec)
		} else {
			w.Summary, err = c.Find(w.Name)
		}
		if err != nil {
			return err
		}
		if err := w.Summary.Spec.Accepts(w.Rows.Spec, "summary "+w.Name); err != nil {
			return err
		}
		w.Rows.Spec = w.Summary.Spec
	}
	w.Rows.Time = c.Now()
	return c.Admit(w.Write, c.drain)
}

// Producer says where a producer left off, after every update submitted so far.
func (c *Catalog) Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error) {
	var positions []model.Position
	err := c.exclusive(ctx, func() error {
		s, err := c.Find(name)
		if err == nil {
			s.Locked(func(data *model.Summary) { positions = data.Lineage(c.Homes.Has).Of(producer, c.Now().TrustedMs) })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return state.DescribeProducer(name, positions)
}
