package catalog

import (
	"cmp"
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Merge takes what a summary lacks of a view, and applies its marks. It writes aside first, and holds up
// the summary's writers only for one transaction, or for a seal.
func (c *Catalog) Merge(ctx context.Context, merge state.Merge) (response *summaryv1.MergeResponse, err error) {
	if err := c.haltedBy(); err != nil {
		return nil, err
	}
	writer := c.blocks.NewWriter()
	defer writer.Close()
	staged := c.newStage(ctx, writer, merge.Name, merge.View.Spec)
	var target *model.Spec
	if s, err := c.find(merge.Name); err == nil {
		target, staged.target = s.Spec(), s
	}
	offer, err := c.ReadOffer(ctx, merge, target, c.Now().TrustedMs, staged)
	if err != nil {
		return nil, err
	}
	defer offer.Close()
	m := &merging{stage: staged, offer: offer}
	if merge.MustExist {
		m.summary, err = c.find(merge.Name)
	} else {
		m.summary, m.created, err = c.findOrMake(ctx, merge.Name, merge.View.Spec)
	}
	if err != nil {
		return nil, err
	}
	if m.created {
		defer c.finishMaking(m.summary)
	}
	if err := m.summary.editing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.summary.editing.Release(1)
	response, err = m.run()
	if merge.View.Origins == 0 && len(merge.View.Marks) > 0 && fault.ReasonOf(err) == fault.StorageFailed && c.haltedBy() == nil {
		err = fault.New(fault.StorageFailed, "%w; an erase needs room to save the newest rows and to rewrite blocks, "+
			"so if the disk is full, first lower a retention, forget an origin or delete a summary", err)
	}
	return response, err
}

// merging is a merge that has read its offer, and holds its summary's editing.
type merging struct {
	*stage
	summary *summary
	created bool
	offer   *state.Offer
}

func (m *merging) run() (*summaryv1.MergeResponse, error) {
	s := m.summary
	if s.deleted {
		return nil, state.NotFound(s.Name)
	}
	plan, err := m.plan()
	if err == nil && m.changesOwn(plan) {
		if err = s.exclusive(m.ctx, func() error { return m.seal(plan) }); err == nil {
			plan, err = m.plan()
		}
	}
	if err == nil && (len(plan.Rewrites)+len(plan.Marks) > 0 || m.created) {
		err = m.carryOut(plan)
	}
	if err != nil {
		return nil, err
	}
	s.Locked(func(data *model.Summary) {
		for origin, receipts := range plan.Noted {
			data.Find(origin).Receipts = receipts
		}
	})
	if len(plan.Marks) > 0 {
		m.c.edits.Add(1)
	}
	if plan.Erased.Cells > 0 {
		m.c.config.Logger.Info("rows were erased", "summary", s.Name, "count", plan.Erased.Weight, "cells", plan.Erased.Cells)
	}
	return state.MergeResponse(plan, m.created), nil
}

func (m *merging) carryOut(plan model.MergePlan) error {
	origins, err := m.rewrite(plan)
	if err != nil {
		return err
	}
	return m.summary.exclusive(m.ctx, func() error {
		if err := m.checkOwn(plan); err != nil {
			return err
		}
		return m.commit(plan, origins)
	})
}

func (m *merging) plan() (model.MergePlan, error) {
	defer m.c.blocks.Pin()()
	s := m.summary
	return m.c.PlanMerge(m.ctx, state.Target{
		Spec: s.Spec(), Marks: s.Marks(), Own: s.own().Is, Copy: s.Copy,
		Parts: func(marks model.Marks) (state.Held, error) { return s.Held(m.offer, marks, m.c.Now().TrustedMs) },
	}, m.offer)
}

// changesOwn reports whether the summary must go on in another origin. A mark on its own would erase
// later rows too. A later version of it shows that this data directory is an old copy, and writing on
// could diverge from the other.
func (m *merging) changesOwn(plan model.MergePlan) bool {
	own := m.summary.own()
	return len(plan.Marks.On(own.Origin)) > 0 || slices.ContainsFunc(plan.Rewrites, func(r model.Rewrite) bool { return r.Is(own.Origin) })
}

func (m *merging) seal(plan model.MergePlan) error {
	if err := state.CheckSeal(plan.Origins); err != nil {
		return err
	}
	return m.c.alter(m.summary, m.summary.Spec(), true)
}

// checkOwn checks the origins that are taken against the rows that have been written since the plan.
func (m *merging) checkOwn(plan model.MergePlan) error {
	var (
		claims []model.Claim
		weight uint64
	)
	m.summary.Locked(func(data *model.Summary) {
		own := data.OwnContribution()
		if weight = own.Load().Weight; own.Version > plan.OwnVersion {
			claims = append(claims, model.Claim{Ledger: own.Ledger(), Own: true})
		}
	})
	if claims == nil {
		return nil
	}
	for _, rewrite := range plan.Rewrites {
		claims = append(claims, model.Claim{Ledger: rewrite.Ledger, New: rewrite.Taken})
	}
	total := plan.Size.Plus(model.Size{Weight: weight}).Weight - plan.OwnWeight
	return cmp.Or(model.CheckOverlap(m.summary.Name, claims), m.spec.Kind.CheckWeight(total))
}

// commit makes the rewritten origins and the marks count.
func (m *merging) commit(plan model.MergePlan, origins []rewritten) error {
	c, s, own := m.c, m.summary, m.summary.Own
	ours := slices.DeleteFunc(slices.Clone(plan.Rewrites), func(r model.Rewrite) bool { return !r.Taken || !c.Homes.Has(r.Home()) })
	if m.created && len(ours) > 0 {
		own.Writer.Home = ours[0].Home()
	}
	// An origin that this summary once wrote has come back. A peer may have a later version of it.
	cameBack := slices.ContainsFunc(ours, func(r model.Rewrite) bool { return r.Writer.Name == own.Writer.Name })
	err := c.changeBehind(func(b behind) behind { return b.with(s.Name, cameBack || b.has(s.Name)) }, func(putBehind func(storage.Writer) error) error {
		return m.writer.Commit(func(w storage.Writer) error {
			for _, origin := range origins {
				if err := c.putOrigin(w, s.Summary, origin.held, origin.Contribution); err != nil {
					return err
				}
			}
			return cmp.Or(s.PutMarks(w, plan.Marks), s.PutHeader(w, s.Spec(), own), putBehind(w))
		})
	})
	if err != nil {
		return err
	}
	s.Edit(func(data *model.Summary) {
		for _, origin := range origins {
			data.Put(origin.take())
		}
		data.AddMarks(plan.Marks)
		data.OwnContribution().Writer = own.Writer
		if m.offer.HasExpired(data.Spec, c.Now().TrustedMs) {
			data.NoteExpired()
		}
	})
	s.stored.Store(true)
	s.durable.Store(true)
	return nil
}
