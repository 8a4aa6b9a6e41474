package catalog

import (
	"slices"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// rewrite makes the origins that a plan changes, and drops what has been staged for nothing.
func (m *merging) rewrite(plan model.MergePlan) (contributions []*model.Contribution, err error) {
	marks := m.summary.Marks().With(plan.Marks)
	held := m.c.runs(m.summary)
	for _, rewrite := range plan.Rewrites {
		var contribution *model.Contribution
		if m.c.HasDisk {
			contribution, err = m.rewriteRun(rewrite, held[rewrite.Origin], marks)
		} else {
			contribution, err = m.rewriteHead(rewrite, marks)
		}
		if err != nil {
			return nil, err
		}
		contributions = append(contributions, contribution)
		if rewrite.Taken {
			delete(m.staged, rewrite.Origin)
		}
	}
	for _, ignored := range m.staged {
		m.writer.Drop(ignored)
	}
	return contributions, nil
}

func (m *merging) rewriteHead(rewrite model.Rewrite, marks model.Marks) (*model.Contribution, error) {
	held, err := m.summary.Capture(model.Everything.Applying(marks), m.c.Now().TrustedMs).Holding()
	if err != nil {
		return nil, err
	}
	var part model.Part
	if i := slices.IndexFunc(held.Parts, func(part model.Part) bool { return part.Is(rewrite.Origin) }); i >= 0 {
		part = held.Parts[i]
	}
	return m.offer.InMemory(m.ctx, rewrite, part, marks)
}

// rewriteRun shares every stretch that it can with the held copy, which may be nil, and the offered one.
func (m *merging) rewriteRun(rewrite model.Rewrite, held *blocks.Run, marks model.Marks) (_ *model.Contribution, err error) {
	run := m.c.runOf(m.name, m.spec, rewrite.History, nil)
	if held != nil {
		if run, err = held.Only(m.ctx, m.writer, rewrite.Held, marks.Without(m.summary.Marks()).Eraser(rewrite.History)); err != nil {
			return nil, err
		}
	}
	if whole := m.offer.Whole(rewrite, marks); whole != nil {
		return whole, nil
	}
	if rewrite.Taken {
		offered, err := m.staged[rewrite.Origin].Only(m.ctx, m.writer, rewrite.Offered, marks.Without(m.offer.View.Marks).Eraser(rewrite.History))
		if err != nil {
			return nil, err
		}
		if run, err = run.Join(offered).Repack(m.ctx, m.writer, model.NoHorizons); err != nil {
			return nil, err
		}
	}
	contribution := model.NewContribution(rewrite.Ledger)
	contribution.First = rewrite.First
	contribution.Open(run, run.Stamp())
	if m.summary.Evicts {
		return contribution, nil
	}
	return contribution, contribution.RecallAll(m.ctx, m.spec)
}
