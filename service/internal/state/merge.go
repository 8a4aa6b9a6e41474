package state

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Offer is a snapshot, or the cells of peers, read into memory to be merged.
type Offer struct {
	Spec          *model.Spec
	Parts         []model.Part
	contributions map[model.Origin]*model.Contribution
}

// ReadOffer reads a view, without what has expired, and refuses one that is too large.
func (c Config) ReadOffer(ctx context.Context, view *model.View, trustedMs int64) (*Offer, error) {
	horizon := view.Spec.Horizon(trustedMs)
	all, err := view.Contributions(ctx, horizon, c.CheckSnapshot)
	if err != nil {
		return nil, err
	}
	offer := &Offer{Spec: view.Spec, contributions: map[model.Origin]*model.Contribution{}}
	for _, contribution := range all {
		offer.Parts = append(offer.Parts, contribution.Part(model.Everything, horizon))
		offer.contributions[contribution.Origin] = contribution
	}
	return offer, nil
}

// Target is a summary as a merge sees it, wherever its origins are kept.
type Target struct {
	Name  string
	Spec  *model.Spec
	Parts []model.Part
	// Own reports whether an origin takes the summary's updates.
	Own func(model.Origin) bool
}

// Target returns the summary as of a time.
func (s *Summary) Target(trustedMs int64) Target {
	return Target{Name: s.Name, Spec: s.Spec, Parts: s.Parts(model.Filter{}, trustedMs), Own: s.Own.Is}
}

// PlanMerge decides which of an offer's parts a summary takes.
func (c Config) PlanMerge(target Target, offer *Offer) (model.MergePlan, error) {
	if err := target.Spec.Match(offer.Spec, "summary "+target.Name, "the snapshot"); err != nil {
		return model.MergePlan{}, err
	}
	plan, err := model.PlanMerge(target.Name, target.Parts, offer.Parts, target.Own)
	if err != nil || len(plan.Taken) == 0 {
		return plan, err
	}
	if err := checkOrigins(plan.Origins); err != nil {
		return plan, err
	}
	return plan, c.checkSize(target.Spec, plan.Size)
}

// MergeResponse reports a merge that has been carried out.
func MergeResponse(plan model.MergePlan, created bool) *summaryv1.MergeResponse {
	return &summaryv1.MergeResponse{Created: created, Origins: plan.Report, Count: plan.Size.Weight}
}

// Take puts the planned parts of an offer in the summary, whose updates then go to own.
func (s *Summary) Take(offer *Offer, plan model.MergePlan, own model.History) {
	s.Locked(func(data *model.Summary) {
		for _, part := range plan.Taken {
			contribution := offer.contributions[part.Origin]
			contribution.SetLedger(part.Ledger)
			data.Put(contribution)
		}
		data.SetOwn(own.Origin, own.Writer)
	})
	s.Remeasure()
}

// CheckForget refuses to forget any but a merged origin.
func CheckForget(name string, origin model.Origin, own, held bool) error {
	switch {
	case own:
		return fault.New(fault.OwnOrigin, "origin %s holds the rows written to summary %s itself; to drop those, delete the summary", origin, name)
	case !held:
		return fault.New(fault.OriginNotFound, "summary %s has no origin %s; describe lists those it has", name, origin)
	default:
		return nil
	}
}
