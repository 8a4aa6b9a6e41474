package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

// UpdateAll adds rows to several summaries in one record of the log, so all get theirs or none does.
// Only a summary that is full is left out alone.
func (c *Catalog) UpdateAll(ctx context.Context, portions []state.Portion) []state.Outcome {
	writes, err := c.submitAll(ctx, portions)
	for errors.Is(err, errDeleted) {
		writes, err = c.submitAll(ctx, portions)
	}
	outcomes := make([]state.Outcome, len(portions))
	for i := range outcomes {
		outcomes[i].Err = err
		if err == nil {
			outcomes[i].Receipt, outcomes[i].Err = writes[i].wait(ctx)
		}
	}
	return outcomes
}

func (c *Catalog) submitAll(ctx context.Context, portions []state.Portion) ([]*write, error) {
	var writes []*write
	for _, portion := range portions {
		w, err := c.preparePortion(ctx, portion)
		if err != nil {
			return nil, err
		}
		writes = append(writes, w)
	}
	// Gates are taken in one order, or two such calls could wait for each other.
	ordered := slices.SortedFunc(slices.Values(writes), func(a, b *write) int { return strings.Compare(a.Name, b.Name) })
	if err := c.approach(ctx, ordered...); err != nil {
		for _, w := range writes {
			c.finish(w, nil, err)
		}
		return nil, err
	}
	return writes, nil
}

func (c *Catalog) preparePortion(ctx context.Context, portion state.Portion) (*write, error) {
	s, err := c.find(portion.Name)
	if fault.ReasonOf(err) == fault.SummaryNotFound {
		_, _, err = c.Create(ctx, portion.Name, portion.Spec)
		return nil, cmp.Or(err, errDeleted) // It is looked for again.
	}
	if err != nil {
		return nil, err
	}
	if err := s.Spec().Accepts(portion.Spec, "summary "+portion.Name); err != nil {
		return nil, err
	}
	update := state.Update{Name: portion.Name, Batch: wire.Join(portion.Batches), RequestID: portion.RequestID, FairShare: true}
	prepared, err := update.Prepare(s.Spec())
	if err != nil {
		return nil, err
	}
	w := &write{Write: prepared, summary: s}
	c.begin(w)
	return w, nil
}

// admitAll adds all the writes to the group, but for those of a summary that is full, or else none.
func (c *Catalog) admitAll(writes []*write) {
	// Such a write drains, which must find nothing to log once the first of these is admitted.
	if slices.ContainsFunc(writes, func(w *write) bool { return c.NearLimit(w.Write) }) {
		c.commit()
	}
	var admitted []*write
	for i, w := range writes {
		switch err := c.admit(w); {
		case err == nil:
			admitted = append(admitted, w)
		case state.IsFull(err):
			c.fail(w, err)
		default:
			c.takeBack(admitted, err)
			for _, w := range writes[i:] {
				c.fail(w, err)
			}
			return
		}
	}
	for _, w := range admitted {
		c.addToGroup(w)
	}
}
