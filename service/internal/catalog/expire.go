package catalog

import (
	"cmp"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// dropExpired frees the stretches that retention no longer keeps. It works on a full disk.
func (c *Catalog) dropExpired() {
	// What a failure leaves is out of sight, and its turn comes again.
	_ = c.shorten(func(run *blocks.Run, w *blocks.Writer, horizons model.Horizons) (*blocks.Run, error) {
		return run.Expire(w, horizons), nil
	})
}

// cutter returns what is to be left of a run.
type cutter func(*blocks.Run, *blocks.Writer, model.Horizons) (*blocks.Run, error)

// shortening is what expiry does to one summary.
type shortening struct {
	*summary
	runs []shortened
	// empty are the merged origins that have no cells left. Dropped is the summary's once they are gone.
	empty   []model.Origin
	dropped model.Span
}

type shortened struct {
	*model.Contribution
	before, after *blocks.Run
}

// shorten replaces each run that has expired cells by what cut leaves of it, and drops the origins that are empty.
func (c *Catalog) shorten(cut cutter) error {
	c.checkpointing.Lock()
	defer c.checkpointing.Unlock()
	var all []shortening
	writer := c.blocks.NewWriter()
	defer writer.Close()
	for _, s := range c.durableSummaries() {
		// Whoever is editing may be waiting for checkpointing. The summary's turn comes again.
		if !s.editing.TryAcquire(1) {
			continue
		}
		one, err := c.planShortening(s, writer, cut)
		if len(one.runs)+len(one.empty) == 0 {
			s.editing.Release(1)
		} else {
			defer s.editing.Release(1)
			all = append(all, one)
		}
		if err != nil {
			return err
		}
	}
	if len(all) == 0 {
		return nil
	}
	err := writer.Commit(func(w storage.Writer) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			err = all[i].put(w)
		}
		return err
	})
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].apply()
	}
	return err
}

func (c *Catalog) planShortening(s *summary, writer *blocks.Writer, cut cutter) (plan shortening, err error) {
	var (
		runs   []shortened
		asOfMs int64
		// bare has the origins that are needed only for their stored cells.
		bare = map[*model.Contribution]bool{}
	)
	plan.summary = s
	s.Locked(func(data *model.Summary) {
		asOfMs, plan.dropped = data.HeldAsOf(c.Now().TrustedMs), data.Dropped
		for _, origin := range data.Contributions() {
			runs = append(runs, shortened{Contribution: origin, before: c.runOf(s.Name, data.Spec, origin.History, origin.Stored())})
			// The places of this node's producers outlast their rows.
			keepsPlaces := c.Homes.Has(origin.Home()) && origin.HasPlaces()
			if origin != data.OwnContribution() && (c.HasDisk || origin.Load().Cells == 0) && !keepsPlaces {
				bare[origin] = true
			}
		}
	})
	for _, run := range runs {
		if run.after, err = cut(run.before, writer, run.before.Horizons(s.Spec(), asOfMs)); err != nil {
			return plan, err
		}
		switch {
		case bare[run.Contribution] && run.after.Empty():
			plan.empty = append(plan.empty, run.Origin)
			plan.dropped = plan.dropped.Union(model.BucketSpan(run.First))
		case run.after != run.before:
			plan.runs = append(plan.runs, run)
		}
	}
	return plan, nil
}

func (s shortening) put(w storage.Writer) (err error) {
	for _, run := range s.runs {
		err = cmp.Or(err, putRun(w, s.Summary, run.Origin, run.before, run.after))
	}
	for _, origin := range s.empty {
		err = cmp.Or(err, deleteOrigin(w, s.Summary, origin))
	}
	if len(s.empty) > 0 {
		err = cmp.Or(err, s.PutDropped(w, s.dropped))
	}
	return err
}

func (s shortening) apply() {
	s.Locked(func(data *model.Summary) {
		for _, run := range s.runs {
			data.SetStored(run.Contribution, run.after)
		}
		data.Forget(s.empty...)
		data.Dropped = s.dropped
	})
}
