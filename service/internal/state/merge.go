package state

import (
	"cmp"
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Offer is a snapshot, or the cells of peers, read to be merged.
type Offer struct {
	Spec  *model.Spec
	Parts []model.Part
	// Contributions lacks the parts whose cells were passed over.
	Contributions map[model.Origin]*model.Contribution

	budget *budget
	// counted is its share of the memory for offers.
	counted int
}

// Stage is where a backend keeps the cells of an offer.
type Stage interface {
	// Wants is false for a copy of an origin that would be ignored.
	Wants(model.History) bool
	// Grown is called after each cell, and Whole after an origin's last. Either may move cells to disk.
	Grown(*model.Contribution) error
	Whole(*model.Contribution) error
}

// ReadOffer reads a view, without what has expired, and refuses one that is too large. Stage may be
// nil. The offer must be closed, even after an error.
func (m *Machine) ReadOffer(ctx context.Context, view *model.View, trustedMs int64, stage Stage) (*Offer, error) {
	offer := &Offer{Spec: view.Spec, Contributions: map[model.Origin]*model.Contribution{}, budget: &m.budget}
	if stage == nil {
		stage = inMemory{}
	}
	horizon := view.Spec.Horizon(trustedMs)
	var before model.Size
	return offer, view.Parts(func(part model.Part) error {
		if !stage.Wants(part.History) {
			offer.Parts = append(offer.Parts, part)
			return nil
		}
		c, err := part.Contribution(ctx, view.Spec, horizon, func(c *model.Contribution) error {
			if err := m.count(offer, before.Plus(c.Load())); err != nil {
				return err
			}
			return stage.Grown(c)
		})
		if err == nil {
			err = stage.Whole(c)
		}
		if err != nil {
			return err
		}
		before = before.Plus(c.Load())
		offer.Contributions[c.Origin] = c
		part, err = c.Capture(model.Filter{}, horizon).Part()
		offer.Parts = append(offer.Parts, part)
		return cmp.Or(err, m.count(offer, before))
	})
}

// count refuses an offer that has grown too large, alone or with the others that are being read.
func (m *Machine) count(offer *Offer, size model.Size) error {
	all := m.budget.offered.Add(int64(size.Bytes - offer.counted))
	offer.counted = size.Bytes
	if err := m.CheckSnapshot(offer.Spec, size); err != nil || m.MaxMemory == 0 || all <= m.MaxMemory {
		return err
	}
	return fault.New(fault.LimitExceeded, "the merges that are under way take more than the memory budget of %d MiB; try again", m.MaxMemory>>20)
}

// Close gives back the offer's memory.
func (o *Offer) Close() { o.budget.offered.Add(int64(-o.counted)) }

type inMemory struct{}

func (inMemory) Wants(model.History) bool        { return true }
func (inMemory) Grown(*model.Contribution) error { return nil }
func (inMemory) Whole(*model.Contribution) error { return nil }

// Target is a summary as a merge sees it, wherever its origins are kept.
type Target struct {
	Name  string
	Spec  *model.Spec
	Parts []model.Part
	// Own reports whether an origin takes the summary's updates.
	Own func(model.Origin) bool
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
	for _, part := range plan.Taken {
		if offer.Contributions[part.Origin] == nil {
			return plan, fault.New(fault.OriginNotFound, "origin %s left summary %s during the merge; try again", part.Origin, target.Name)
		}
		offer.Contributions[part.Origin].SetLedger(part.Ledger)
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
			data.Put(offer.Contributions[part.Origin])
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
