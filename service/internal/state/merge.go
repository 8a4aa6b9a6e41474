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
	// Deltas say which copies of each origin the summary will have had, and what the view leaves out of them.
	Deltas map[model.Origin][]model.Delta
	// Pushed is set for sync, whose source has left out the buckets before Oldest. The reply then has no count.
	Pushed bool
	Oldest int64
}

// Target is a summary as a merge sees it, wherever its origins are kept.
type Target struct {
	Spec  *model.Spec
	Marks model.Marks
	// Parts returns its origins with some marks applied. It may leave out those that the offer does not concern.
	Parts func(model.Marks) (Held, error)
	// Copy and Own are as in model.Merge.
	Copy func(model.Origin, model.Filter) (model.Part, error)
	Own  func(model.Origin) bool
}

// Held is some origins of a summary, and the load and number of the rest.
type Held struct {
	Parts  []model.Part
	Rest   model.Size
	Others int
}

// PlanMerge decides what a summary takes of an offer.
func (m *Machine) PlanMerge(ctx context.Context, target Target, offer *Offer) (plan model.MergePlan, err error) {
	if err := offer.matches(target.Spec); err != nil {
		return plan, err
	}
	if len(offer.Deltas) > 0 && !offer.keptBy.KeepsLike(target.Spec) {
		return plan, model.ErrStale
	}
	merge := model.Merge{
		Name: offer.Name, Spec: target.Spec, Resident: !m.Evicts(target.Spec), Marks: offer.View.Marks.Without(target.Marks),
		Deltas: offer.Deltas, Own: target.Own, Copy: target.Copy,
	}
	held, err := target.Parts(merge.Marks)
	if err != nil {
		return plan, err
	}
	merge.Held = held.Parts
	if merge.Offered, err = offer.parts(target.Marks.With(merge.Marks), merge.Resident); err != nil {
		return plan, err
	}
	if plan, err = merge.Plan(ctx); err != nil {
		return plan, err
	}
	grown := plan.Size
	plan.Size, plan.Origins = grown.Plus(held.Rest), plan.Origins+held.Others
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
	return plan, cmp.Or(checkOrigins(plan.Origins), m.checkSize(target.Spec, plan.Size), m.checkRoom(merge.Held, grown))
}

// MergeResponse reports a merge that has been carried out.
func MergeResponse(plan model.MergePlan, created bool) *summaryv1.MergeResponse {
	return &summaryv1.MergeResponse{Created: created, Origins: plan.Report, Count: plan.Size.Weight, Erased: plan.Erased.Weight}
}

// Held returns the origins that an offer concerns, with some marks applied. Only a push leaves any out.
func (s *Summary) Held(offer *Offer, marks model.Marks, trustedMs int64) (held Held, err error) {
	var captures []model.Capture
	filter := model.OnlyTotals.Applying(marks)
	s.Locked(func(data *model.Summary) {
		if !offer.Pushed {
			captures = data.Capture(data.Spec, filter, trustedMs)
			return
		}
		var marked []model.Origin
		for _, mark := range marks {
			marked = append(marked, mark.Origin)
		}
		captures, held.Rest, held.Others = data.CaptureKin(marked, offer.ledgers, filter, trustedMs)
	})
	held.Parts, err = model.PartsOf(captures)
	held.Parts = written(held.Parts)
	return held, err
}

// Copy returns an origin with the cells that pass a filter, expired ones included, or else the zero Part.
func (s *Summary) Copy(origin model.Origin, filter model.Filter) (model.Part, error) {
	var capture *model.Capture
	s.Locked(func(data *model.Summary) {
		if c := data.Find(origin); c != nil {
			capture = new(c.Capture(filter, model.NoHorizons))
		}
	})
	if capture == nil {
		return model.Part{}, nil
	}
	return capture.Part()
}

// Take puts some contributions in the summary, to which some new marks have been applied.
func (s *Summary) Take(contributions []*model.Contribution, marks model.Marks, writer model.Writer) {
	s.Edit(func(data *model.Summary) {
		for _, c := range contributions {
			data.Put(c)
		}
		data.AddMarks(marks)
		data.OwnContribution().Writer = writer
	})
}

// Edit is Locked for a change of the origins. No write may be waiting or be admitted meanwhile.
func (s *Summary) Edit(fn func(*model.Summary)) {
	s.Locked(fn)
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
