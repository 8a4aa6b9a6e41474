package state

import (
	"cmp"
	"context"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Offer is the view of a merge, once it has been read.
type Offer struct {
	Merge
	// Contributions lacks the origins whose cells were passed over.
	Contributions map[model.Origin]*model.Contribution
	ledgers       []model.Ledger
	// keptBy is the spec whose expired cells were left out.
	keptBy *model.Spec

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

// ReadOffer reads a view, without what the target's spec does not keep, and refuses one that is too
// large. Target and stage may be nil. The offer must be closed.
func (m *Machine) ReadOffer(ctx context.Context, merge Merge, target *model.Spec, trustedMs int64, stage Stage) (*Offer, error) {
	offer := &Offer{Merge: merge, Contributions: map[model.Origin]*model.Contribution{}, budget: &m.budget}
	if err := m.read(ctx, offer, target, trustedMs, stage); err != nil {
		offer.Close()
		return nil, err
	}
	return offer, nil
}

func (m *Machine) read(ctx context.Context, offer *Offer, target *model.Spec, trustedMs int64, stage Stage) error {
	merge := offer.Merge
	if target == nil && merge.MustExist {
		return NotFound(merge.Name)
	}
	spec := cmp.Or(target, merge.View.Spec)
	if err := offer.matches(spec); err != nil {
		// It may differ only because it is damaged, which shows at its end.
		return cmp.Or(merge.View.Parts(func(model.Part) error { return nil }), err)
	}
	if stage == nil {
		stage = inMemory{}
	}
	offer.keptBy = spec
	horizons := func(levels model.Levels) model.Horizons { return spec.Horizons(levels, trustedMs) }
	if merge.Pushed {
		if merge.Oldest > m.Oldest(merge.Name, spec, trustedMs) {
			return model.ErrStale
		}
		if m.holds(merge.Name) {
			horizons = func(levels model.Levels) model.Horizons { return spec.Held(levels, m.takesAsOf(merge.Name, trustedMs)) }
		}
	}
	var before model.Size
	return merge.View.Parts(func(part model.Part) error {
		offer.ledgers = append(offer.ledgers, part.Ledger)
		if !stage.Wants(part.History) {
			return nil
		}
		c, err := part.Contribution(ctx, spec, horizons(part.Levels), func(c *model.Contribution) error {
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
		return m.count(offer, before)
	})
}

func (o *Offer) matches(target *model.Spec) error {
	return target.Match(o.View.Spec, "summary "+o.Name, "the snapshot")
}

// parts gives only the ledger of an origin that was passed over. Resident says that cells will take memory.
func (o *Offer) parts(marks model.Marks, resident bool) (parts []model.Part, err error) {
	for _, ledger := range o.ledgers {
		part := model.Part{Ledger: ledger}
		if c := o.Contributions[ledger.Origin]; c != nil {
			if part, err = c.Capture(model.Everything.Applying(marks), model.NoHorizons).Part(); err != nil {
				return nil, err
			}
			part.Ledger = ledger
			if !resident {
				part.Size.Bytes -= c.HeadBytes()
			}
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// HasExpired reports whether a spec no longer keeps some of the offered cells.
func (o *Offer) HasExpired(spec *model.Spec, trustedMs int64) bool {
	for _, c := range o.Contributions {
		if len(c.Extents().Intersect(spec.Horizons(c.Levels, trustedMs).Expired())) > 0 {
			return true
		}
	}
	return false
}

// count refuses an offer that has grown too large, alone or with the others that are being read.
func (m *Machine) count(offer *Offer, size model.Size) error {
	all := m.budget.offered.Add(int64(size.Bytes - offer.counted))
	offer.counted = size.Bytes
	if err := m.CheckSnapshot(offer.View.Spec, size); err != nil || m.MaxMemory == 0 || all <= m.MaxMemory {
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
