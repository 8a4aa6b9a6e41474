package catalog

import (
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// rewrite makes the origins that a plan changes, and drops what has been staged for nothing.
func (m *merging) rewrite(plan model.MergePlan) (contributions []*model.Contribution, err error) {
	marks := m.summary.Marks().With(plan.Marks)
	if !m.c.HasDisk {
		return m.rewriteHeads(plan.Rewrites, marks)
	}
	held := m.c.runs(m.summary)
	for _, rewrite := range plan.Rewrites {
		contribution, err := m.rewriteRun(rewrite, held[rewrite.Origin], marks)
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

func (m *merging) rewriteHeads(rewrites []model.Rewrite, marks model.Marks) ([]*model.Contribution, error) {
	holding, err := m.summary.Capture(model.Everything.Applying(marks), m.c.Now().TrustedMs).Holding()
	held := map[model.Origin]model.Part{}
	for _, part := range holding.Parts {
		held[part.Origin] = part
	}
	contributions := make([]*model.Contribution, len(rewrites))
	for i := 0; i < len(rewrites) && err == nil; i++ {
		contributions[i], err = m.offer.InMemory(m.ctx, rewrites[i], held[rewrites[i].Origin], marks)
	}
	return contributions, err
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
