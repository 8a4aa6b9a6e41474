package catalog

import (
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxPatchedCells is how many cells a merge may put in a head under the summary's lock.
const maxPatchedCells = 16_384

// rewritten is the next state of an origin, which nothing uses yet.
type rewritten struct {
	*model.Contribution
	// held is the last state, if there is one.
	held *model.Contribution
	// If patches is set, the origin is to have the held one's head, with the newer cells.
	patches bool
	newer   []model.Cell
}

// rewrite makes the origins that a plan changes, and drops what has been staged for nothing.
func (m *merging) rewrite(plan model.MergePlan) (all []rewritten, err error) {
	marks := m.summary.Marks().With(plan.Marks)
	patchable := maxPatchedCells
	for _, rewrite := range plan.Rewrites {
		var r rewritten
		m.summary.Locked(func(data *model.Summary) { r.held = data.Find(rewrite.Origin) })
		switch {
		case !m.c.HasDisk:
			r.Contribution, err = m.rewriteHead(rewrite, plan.Marks)
		case r.held == nil && m.staged[rewrite.Origin] != nil && len(marks.On(rewrite.Origin)) == 0:
			r.Contribution = m.offer.Contributions[rewrite.Origin]
			r.SetLedger(rewrite.Ledger)
			r.First, r.Receipts = rewrite.First, rewrite.Receipts
			delete(m.staged, rewrite.Origin)
		default:
			r.patches = !m.summary.Evicts && r.held != nil && len(plan.Marks.On(rewrite.Origin)) == 0 && rewrite.NewerCells <= patchable
			err = m.rewriteRun(&r, rewrite, plan.Marks)
			patchable -= len(r.newer)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	for _, unused := range m.staged {
		m.writer.Drop(unused)
	}
	return all, nil
}

func (m *merging) rewriteHead(rewrite model.Rewrite, learned model.Marks) (*model.Contribution, error) {
	held, err := m.summary.Copy(rewrite.Origin, model.Everything.Applying(learned))
	if err != nil {
		return nil, err
	}
	return rewrite.InMemory(m.ctx, m.spec, held)
}

// rewriteRun shares every block that it can with the held copy.
func (m *merging) rewriteRun(r *rewritten, rewrite model.Rewrite, learned model.Marks) error {
	var (
		state  model.Receipt
		stored model.Stored
	)
	if r.held != nil {
		m.summary.Locked(func(*model.Summary) { state, stored = r.held.State(), r.held.Stored() })
	}
	// With the time in it, a stamp is not given twice even if the data directory is put back to an old copy.
	r.Contribution = rewrite.Begin(state, uint64(m.c.Now().TrustedMs/1000))
	run, err := m.c.runOf(m.name, m.spec, rewrite.History, stored).Only(m.ctx, m.writer, model.Spans{model.AllBuckets}, learned.Eraser(rewrite.History))
	if err == nil && rewrite.NewerCells > 0 {
		run, err = m.update(run, rewrite.Newer.Stamped(r.Stamp))
	}
	if err != nil {
		return err
	}
	r.Open(run, r.Stamp)
	switch {
	case r.patches:
		r.newer, err = rewrite.Newer.Stamped(r.Stamp).Gather(m.ctx)
	case !m.summary.Evicts:
		err = r.RecallAll(m.ctx, m.spec)
	}
	return err
}

// update puts cells in a run, as many at a time as may be staged.
func (m *merging) update(run *blocks.Run, cells model.Cells) (*blocks.Run, error) {
	const cellBytes = 128
	var (
		some  []model.Cell
		bytes int64
	)
	flush := func() (err error) {
		run, err = run.Update(m.ctx, m.writer, &model.Changes{Cells: model.CellsOf(some)})
		some, bytes = nil, 0
		return err
	}
	err := cells(m.ctx, func(cell model.Cell) error {
		some = append(some, cell)
		if bytes += int64(cellBytes + len(cell.Encoded)); bytes < m.limit() {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil {
		return nil, err
	}
	return run.Repack(m.ctx, m.writer, model.NoHorizons)
}

// take makes the origin ready to be put in the summary, whose lock is held.
func (r rewritten) take() *model.Contribution {
	if r.patches {
		r.TakeHead(r.held, r.newer)
	}
	return r.Contribution
}
