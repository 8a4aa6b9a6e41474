package catalog

import (
	"cmp"
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Merge takes those origins of a view that are new or newer, creating the summary if it is missing.
// It writes them aside first, and holds up the summary's writers only for one transaction.
func (c *Catalog) Merge(ctx context.Context, name string, view *model.View) (response *summaryv1.MergeResponse, err error) {
	if err := c.haltedBy(); err != nil {
		return nil, err
	}
	staged := &stage{
		c: c, ctx: ctx, writer: c.blocks.NewWriter(), name: name, spec: view.Spec, held: c.histories(name), staged: map[model.Origin]*blocks.Run{},
	}
	defer staged.writer.Close()
	offer, err := c.ReadOffer(ctx, view, c.Now().TrustedMs, staged)
	defer offer.Close()
	if err != nil {
		return nil, err
	}
	s, created, err := c.findOrMake(ctx, name, view.Spec)
	if err != nil {
		return nil, err
	}
	if created {
		defer c.finishMaking(s)
	}
	err = s.edit(ctx, func() error {
		plan, err := c.planMerge(s, offer)
		response = state.MergeResponse(plan, created)
		if err != nil || (len(plan.Taken) == 0 && !created) {
			return err
		}
		return c.takeOrigins(s, created, offer, plan, staged)
	})
	return response, err
}

func (c *Catalog) histories(name string) map[model.Origin]model.History {
	held := map[model.Origin]model.History{}
	if s, err := c.find(name); err == nil {
		s.Locked(func(data *model.Summary) {
			for _, contribution := range data.Contributions() {
				held[contribution.Origin] = contribution.History
			}
		})
	}
	return held
}

func (c *Catalog) planMerge(s *summary, offer *state.Offer) (model.MergePlan, error) {
	capture, release := c.Read(s.Summary, model.Filter{})
	defer release()
	held, err := capture.Parts()
	if err != nil {
		return model.MergePlan{}, err
	}
	plan, err := c.PlanMerge(state.Target{Name: s.Name, Spec: s.Spec, Parts: held, Own: s.Own.Is}, offer)
	if err != nil {
		return plan, err
	}
	return plan, c.CheckRoom(held, plan.Size)
}

// takeOrigins makes the planned origins count.
func (c *Catalog) takeOrigins(s *summary, created bool, offer *state.Offer, plan model.MergePlan, staged *stage) error {
	own := s.Own
	ours := slices.DeleteFunc(slices.Clone(plan.Taken), func(part model.Part) bool { return !c.Homes.Has(part.Home()) })
	if created && len(ours) > 0 {
		own.Writer.Home = ours[0].Home()
	}
	// A later version of our own origin shows that this data directory is an old copy. Writing on to
	// that origin could diverge from the other copy, so updates move to a new one; and the log must
	// hold nothing that replay would then give to the wrong origin.
	if slices.ContainsFunc(plan.Taken, func(part model.Part) bool { return part.Is(own.Origin) }) {
		c.checkpointing.Lock()
		defer c.checkpointing.Unlock()
		if err := c.checkpointLocked(routine); err != nil {
			return err
		}
		own.Origin = model.NewOrigin()
	}
	held := c.runs(s)
	for _, part := range plan.Taken {
		if run := held[part.Origin]; run != nil {
			staged.writer.Drop(run)
		}
		delete(staged.staged, part.Origin)
	}
	for _, overtaken := range staged.staged {
		staged.writer.Drop(overtaken)
	}
	// An origin that this summary once wrote has come back. A peer may have a later version of it.
	cameBack := slices.ContainsFunc(ours, func(part model.Part) bool { return part.Writer.Name == own.Writer.Name })
	err := c.changeBehind(func(b behind) behind { return b.with(s.Name, cameBack || b.has(s.Name)) }, func(putBehind func(storage.Writer) error) error {
		return staged.writer.Commit(func(w storage.Writer) error {
			for _, part := range plan.Taken {
				if err := c.putWhole(w, s.Summary, offer.Contributions[part.Origin]); err != nil {
					return err
				}
			}
			return cmp.Or(s.PutHeader(w, own), putBehind(w))
		})
	})
	if err != nil {
		return err
	}
	s.Take(offer, plan, own)
	s.stored.Store(true)
	s.durable.Store(true)
	return nil
}
