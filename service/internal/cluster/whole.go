package cluster

import (
	"context"
	"errors"
	"io"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Serialize sends the snapshot of a summary's cells on all nodes: the origins of some homes, or all if that is nil.
func (c *Cluster) Serialize(ctx context.Context, name string, homes map[model.Home]bool, send func(chunk []byte) error) error {
	sent := false
	return c.readWhole(ctx, name, homes, &sent, func(view *model.View) error {
		return chunks.Send(func(chunk []byte) error {
			sent = true
			return send(chunk)
		}, func(w io.Writer) error { return model.WriteSnapshot(ctx, w, view) })
	})
}

// ReadWhole calls use, at most once, with a summary's cells on all nodes.
func (c *Cluster) ReadWhole(ctx context.Context, name string, use func(*model.View) error) error {
	return c.readWhole(ctx, name, nil, new(true), use)
}

// readWhole starts again with other nodes if one fails, unless it is too late for that.
func (c *Cluster) readWhole(ctx context.Context, name string, homes map[model.Home]bool, tooLate *bool, use func(*model.View) error) error {
	_, err := c.read(ctx, &peerv1.Pin{Name: name}, false, func(r *read) error {
		r.origins = slices.DeleteFunc(r.origins, func(o *origin) bool { return homes != nil && !homes[o.Home()] })
		err := use(r.fetch())
		if lost, ok := errors.AsType[lostPeers](err); ok && *tooLate {
			return lost.Unwrap()
		}
		return err
	})
	return err
}

// Origins returns a summary's origins on all nodes, with their places, and its marks. Their sizes are
// without what some more marks erase.
func (c *Cluster) Origins(ctx context.Context, name string, marks model.Marks) (held model.Holding, err error) {
	_, err = c.read(ctx, &peerv1.Pin{Name: name, NoCells: true, Marks: marks.Protos()}, false, func(r *read) (err error) {
		if r.marks, err = r.fetchMarks(r.markNames()); err != nil {
			return err
		}
		held = r.holding()
		held.Parts, err = r.ledgers(ctx)
		return err
	})
	return held, err
}

// Weigh returns a summary's origins on all nodes, with their totals.
func (c *Cluster) Weigh(ctx context.Context, name string) (held model.Holding, err error) {
	_, err = c.read(ctx, &peerv1.Pin{Name: name, NoCells: true}, false, func(r *read) error {
		err := r.weigh(r.origins, model.OnlyTotals)
		held = r.holding()
		return err
	})
	return held, err
}

// ledgers fetches the assigned parts of a read that has pinned no cell.
func (r *read) ledgers(ctx context.Context) (parts []model.Part, err error) {
	err = r.fetch().Parts(func(part model.Part) error {
		parts = append(parts, part)
		_, err := part.Cells.Gather(ctx)
		return err
	})
	return parts, err
}

// Describe returns a summary's figures and origins over all nodes. It moves no cell.
func (c *Cluster) Describe(ctx context.Context, name string, allowPartial bool, own func(model.Origin) bool) (*summaryv1.Summary, Coverage, error) {
	var summary *summaryv1.Summary
	cost, err := c.read(ctx, &peerv1.Pin{Name: name, NoCells: true}, allowPartial, func(r *read) error {
		summary = r.describe(name, own)
		return nil
	})
	return summary, cost.Coverage, err
}

// describe adds up the assigned origins.
func (r *read) describe(name string, own func(model.Origin) bool) *summaryv1.Summary {
	return r.spec.Describe(name, r.holding().Parts, len(r.markNames()), own)
}
