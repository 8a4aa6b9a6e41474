package catalog

import (
	"cmp"
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Merge takes those whole contributions of a view that are new or newer, creating the summary if it
// is missing. It takes over the view's sketches.
func (c *Catalog) Merge(ctx context.Context, name string, view *model.View) (response *summaryv1.MergeResponse, err error) {
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	offered, err := view.Contributions()
	if err != nil {
		return nil, err
	}
	err = c.change(ctx, func() error {
		response, err = c.merge(name, view.Spec, offered)
		return err
	})
	return response, err
}

func (c *Catalog) merge(name string, spec *model.Spec, offered []*model.Contribution) (*summaryv1.MergeResponse, error) {
	s, created, err := c.findOrMake(name, spec)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(offered, func(o *model.Contribution) bool { return c.IsHome(o.Home()) }); created && i >= 0 {
		s.data.SetOwn(s.own.Origin, model.NewWriter(offered[i].Home(), name))
	}
	s.remeasure()
	plan, err := c.planMerge(s, spec, offered)
	if err != nil {
		return nil, err
	}
	if len(plan.Taken) > 0 || created {
		if err := c.takeContributions(s, plan.Taken); err != nil {
			return nil, err
		}
		c.publish(s)
	}
	return &summaryv1.MergeResponse{Created: created, Origins: plan.Report, Count: plan.Size.Weight}, nil
}

func (c *Catalog) planMerge(s *Summary, spec *model.Spec, offered []*model.Contribution) (plan model.MergePlan, err error) {
	if err := s.Spec.Match(spec, "summary "+s.Name, "the snapshot"); err != nil {
		return plan, err
	}
	s.with(func(data *model.Summary) { plan, err = data.PlanMerge(s.Name, offered, c.now().TrustedMs) })
	if err != nil || len(plan.Taken) == 0 {
		return plan, err
	}
	return plan, cmp.Or(CheckOrigins(plan.Origins), c.checkSize(s.Spec, plan.Size), c.budget.check(int64(plan.Size.Bytes-s.bound.Bytes)))
}

func (c *Catalog) takeContributions(s *Summary, taken []*model.Contribution) error {
	own := s.own
	// A later version of our own origin shows that this data directory is an old copy. Writing on to
	// that origin could diverge from the other copy, so updates move to a new one; and the log must
	// hold nothing that replay would then give to the wrong origin.
	if slices.ContainsFunc(taken, func(t *model.Contribution) bool { return t.Origin == own.Origin }) {
		if err := c.checkpoint(); err != nil {
			return err
		}
		own.Origin = model.NewOrigin()
	}
	next := c.behind
	// An origin that this summary once wrote has come back. A peer may have a later version of it.
	if slices.ContainsFunc(taken, func(t *model.Contribution) bool { return c.IsHome(t.Home()) && t.Writer.Name == own.Writer.Name }) {
		next = next.with(s.Name, true)
	}
	if err := c.storeBehind(next, func(w storage.Writer) error { return putMerged(w, s, own, taken) }); err != nil {
		return err
	}
	s.with(func(data *model.Summary) {
		for _, contribution := range taken {
			data.Put(contribution)
		}
		data.SetOwn(own.Origin, own.Writer)
	})
	s.remeasure()
	return nil
}

func putMerged(w storage.Writer, s *Summary, own model.History, taken []*model.Contribution) error {
	for _, contribution := range taken {
		if err := deleteOrigin(w, s, contribution.Origin); err != nil {
			return err
		}
		if err := putChanges(w, s, contribution.Part(model.Everything).Whole()); err != nil {
			return err
		}
	}
	return putHeader(w, s, own)
}
