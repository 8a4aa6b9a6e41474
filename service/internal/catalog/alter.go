package catalog

import (
	"cmp"
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// Alter changes a summary's retention, rollups or rule. Unless it seals, it works on a full disk.
func (c *Catalog) Alter(ctx context.Context, request *summaryv1.AlterSummaryRequest) (*summaryv1.AlterSummaryResponse, error) {
	s, err := c.find(request.GetName())
	if err = cmp.Or(c.haltedBy(), err); err != nil {
		return nil, err
	}
	var alteration state.Alteration
	err = s.edit(ctx, func() error {
		defer c.blocks.Pin()()
		nowMs := c.Now().TrustedMs
		held, err := s.Capture(model.OnlyTotals, nowMs).Holding()
		if err != nil {
			return err
		}
		if alteration, err = state.PlanAlter(request, held, nowMs); err != nil || alteration.Spec == nil {
			return err
		}
		return c.alter(s, alteration.Spec, alteration.Seals)
	})
	if err != nil {
		return nil, err
	}
	if alteration.Spec != nil {
		c.dropExpired()
		c.reclaim(ctx)
	}
	alteration.Response.Summary, err = c.Describe(s.Name)
	return alteration.Response, err
}

// alter gives a summary a spec and, if it seals, a new origin to write to. Its whole gate must be held.
func (c *Catalog) alter(s *summary, spec *model.Spec, seals bool) error {
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	var (
		successor *model.Contribution
		unsaved   bool
	)
	own := s.Own
	if seals {
		s.Locked(func(data *model.Summary) {
			own, unsaved = data.Own(), data.OwnContribution().Changed()
			successor = data.Successor(model.NewOrigin(), spec)
		})
	}
	// The log must hold no row that a replay would give to the successor.
	if unsaved {
		if err := c.checkpointLocked(routine); err != nil {
			return err
		}
	}
	if seals && s.damage() != nil {
		return s.damage()
	}
	err := c.db().Free(func(w storage.Writer) (err error) {
		if successor == nil {
			return s.PutHeader(w, spec, own)
		}
		if own.Version == 0 {
			err = deleteOrigin(w, s.Summary, own.Origin)
		}
		return cmp.Or(err, c.putOrigin(w, s.Summary, nil, successor), s.PutHeader(w, spec, successor.History))
	})
	if err != nil {
		return err
	}
	if seals {
		s.evict(true)
		s.flights.reset()
	}
	s.Alter(spec, successor)
	s.stored.Store(true)
	c.edits.Add(1)
	return nil
}
