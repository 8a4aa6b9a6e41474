package state

import (
	"cmp"
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Merge is a view that is to be merged. An erase is one that has only marks.
type Merge struct {
	Name string
	View *model.View
	// Confirmed lets its marks erase rows.
	Confirmed bool
	// MustExist keeps it from creating its summary.
	MustExist bool
}

// Target is a summary as a merge sees it, wherever its origins are kept.
type Target struct {
	Spec  *model.Spec
	Marks model.Marks
	// Parts returns its origins with their totals, and with some marks applied.
	Parts func(model.Marks) ([]model.Part, error)
	// Own reports whether an origin takes the summary's updates.
	Own func(model.Origin) bool
}

// PlanMerge decides what a summary takes of an offer.
func (m *Machine) PlanMerge(target Target, offer *Offer) (plan model.MergePlan, err error) {
	if err := offer.matches(target.Spec); err != nil {
		return plan, err
	}
	learned := offer.View.Marks.Without(target.Marks)
	merge := model.Merge{Name: offer.Name, Timed: target.Spec.Grid.Timed(), Own: target.Own}
	if merge.Held, err = target.Parts(learned); err != nil {
		return plan, err
	}
	if merge.Offered, err = offer.parts(model.OnlyTotals.Applying(target.Marks.Without(offer.View.Marks))); err != nil {
		return plan, err
	}
	if plan, err = merge.Plan(); err != nil {
		return plan, err
	}
	plan.Marks = learned
	if rows := plan.Erased.Weight; rows > 0 && !offer.Confirmed {
		return plan, fault.New(fault.NotConfirmed, "the snapshot has marks of an erase, which would drop %d rows of summary %s; "+
			"to drop them here too, confirm the merge (--yes)", rows, offer.Name).With("count", rows)
	}
	if !slices.ContainsFunc(plan.Rewrites, func(r model.Rewrite) bool { return r.Taken }) {
		return plan, nil
	}
	for _, rewrite := range plan.Rewrites {
		if rewrite.Taken && offer.Contributions[rewrite.Origin] == nil {
			return plan, fault.New(fault.OriginNotFound, "origin %s left summary %s during the merge; try again", rewrite.Origin, offer.Name)
		}
	}
	return plan, cmp.Or(checkOrigins(plan.Origins), m.checkSize(target.Spec, plan.Size), m.checkRoom(merge.Held, plan.Size))
}

// MergeResponse reports a merge that has been carried out.
func MergeResponse(plan model.MergePlan, created bool) *summaryv1.MergeResponse {
	return &summaryv1.MergeResponse{Created: created, Origins: plan.Report, Count: plan.Size.Weight, Erased: plan.Erased.Weight}
}

// Whole returns the offered copy of an origin if a rewrite takes it as it is, and else nil.
func (o *Offer) Whole(rewrite model.Rewrite, marks model.Marks) *model.Contribution {
	if len(rewrite.Held) > 0 || len(marks.Without(o.View.Marks).On(rewrite.Origin)) > 0 {
		return nil
	}
	c := o.Contributions[rewrite.Origin]
	c.SetLedger(rewrite.Ledger)
	c.First = rewrite.First
	return c
}

// InMemory carries out a rewrite where no cell is on disk. Held is the part of the held copy, if there is
// one, with all its cells. Marks are all that the summary is to have.
func (o *Offer) InMemory(ctx context.Context, rewrite model.Rewrite, held model.Part, marks model.Marks) (_ *model.Contribution, err error) {
	if whole := o.Whole(rewrite, marks); whole != nil {
		return whole, nil
	}
	var offered model.Part
	if c := o.Contributions[rewrite.Origin]; c != nil {
		if offered, err = c.Capture(model.Everything.Applying(marks), model.NoHorizons).Part(); err != nil {
			return nil, err
		}
	}
	return rewrite.InMemory(ctx, o.View.Spec, held, offered)
}

// Take puts some contributions in the summary, to which some new marks have been applied.
func (s *Summary) Take(contributions []*model.Contribution, marks model.Marks, writer model.Writer) {
	s.Locked(func(data *model.Summary) {
		for _, c := range contributions {
			data.Put(c)
		}
		data.Marks = data.Marks.With(marks)
		data.SetOwn(data.Own().Origin, writer)
	})
	s.Remeasure()
}

// CheckForget refuses to forget any but a merged origin.
func CheckForget(name string, origin model.Origin, own, held bool) error {
	switch {
	case own:
		return fault.New(fault.OwnOrigin, "origin %s holds the rows written to summary %s itself; to drop those, erase them or delete the summary", origin, name)
	case !held:
		return fault.New(fault.OriginNotFound, "summary %s has no origin %s; describe lists those it has", name, origin)
	default:
		return nil
	}
}
