package catalog

import (
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Merge takes those origins of a view that are new or newer, creating the summary if it is missing.
func (c *Catalog) Merge(ctx context.Context, name string, view *model.View) (response *summaryv1.MergeResponse, err error) {
	offer, err := c.ReadOffer(ctx, view, c.Now().TrustedMs)
	if err != nil {
		return nil, err
	}
	err = c.change(ctx, func() error {
		response, err = c.merge(ctx, name, offer)
		return err
	})
	return response, err
}

func (c *Catalog) merge(ctx context.Context, name string, offer *state.Offer) (*summaryv1.MergeResponse, error) {
	s, created, err := c.findOrMake(name, offer.Spec)
	if err != nil {
		return nil, err
	}
	plan, err := c.PlanMerge(s.Target(c.Now().TrustedMs), offer)
	if err != nil || (len(plan.Taken) == 0 && !created) {
		return state.MergeResponse(plan, false), err
	}
	if err := c.CheckRoom(s, plan.Size); err != nil {
		return nil, err
	}
	own := s.Own
	ours := slices.DeleteFunc(slices.Clone(plan.Taken), func(part model.Part) bool { return !c.Homes.Has(part.Home()) })
	if created && len(ours) > 0 {
		own.Writer.Home = ours[0].Home()
	}
	// A later version of our own origin shows that this data directory is an old copy. Writing on to
	// that origin could diverge from the other copy, so updates move to a new one; and the log must
	// hold nothing that replay would then give to the wrong origin.
	if slices.ContainsFunc(plan.Taken, func(part model.Part) bool { return part.Is(own.Origin) }) {
		if err := c.checkpoint(); err != nil {
			return nil, err
		}
		own.Origin = model.NewOrigin()
	}
	behind := c.behind
	// An origin that this summary once wrote has come back. A peer may have a later version of it.
	if slices.ContainsFunc(ours, func(part model.Part) bool { return part.Writer.Name == own.Writer.Name }) {
		behind = behind.with(name, true)
	}
	if err := c.storeBehind(behind, func(w storage.Writer) error { return putMerged(ctx, w, s, own, plan.Taken) }); err != nil {
		return nil, err
	}
	s.Take(offer, plan, own)
	c.Publish(s)
	return state.MergeResponse(plan, created), nil
}

func putMerged(ctx context.Context, w storage.Writer, s *state.Summary, own model.History, taken []model.Part) error {
	for _, part := range taken {
		if err := state.DeleteOrigin(w, s, part.Origin); err != nil {
			return err
		}
		whole, err := part.Whole(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		if err := state.PutChanges(w, s, whole); err != nil {
			return err
		}
	}
	return state.PutHeader(w, s, own)
}
