package model

import (
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// ErrStale refuses an offer of changes, if the summary does not have what they build on.
var ErrStale = fault.New(fault.OriginNotFound, "the summary was edited during the merge; try again")

// MergePlan is what a merge would do.
type MergePlan struct {
	Rewrites []Rewrite
	// Noted has the new receipts of the origins that are not rewritten. They need not be stored.
	Noted map[Origin]Receipts
	// Marks are those that are new to the summary, and Erased is what they drop of it.
	Marks  Marks
	Erased Size
	Report []*summaryv1.MergedOrigin
	// Size and Origins are the summary's afterwards.
	Size    Size
	Origins int
	// OwnVersion and OwnWeight are those that the plan saw of an origin that is being written.
	OwnVersion, OwnWeight uint64
}

// Merge is what a plan is made from. The parts have all marks applied, and the offered ones their cells.
type Merge struct {
	Name string
	Spec *Spec
	// Resident says that the summary's cells all stay in memory.
	Resident      bool
	Held, Offered []Part
	// Marks are those that are new to the summary.
	Marks  Marks
	Deltas map[Origin][]Delta
	// Own reports whether an origin takes the summary's updates.
	Own func(Origin) bool
	// Copy returns a held origin with the cells that pass a filter, expired ones included.
	Copy func(Origin, Filter) (Part, error)
}

// Plan takes from the offered parts what the summary lacks.
func (m Merge) Plan(ctx context.Context) (MergePlan, error) {
	plan := MergePlan{Marks: m.Marks, Noted: map[Origin]Receipts{}}
	held := map[Origin]Part{}
	for _, part := range m.Held {
		held[part.Origin] = part
		plan.Erased = plan.Erased.Plus(part.Erased)
	}
	var claims []Claim
	count := func(claim Claim, size Size) {
		plan.Origins++
		plan.Size = plan.Size.Plus(size)
		if size.Cells > 0 {
			claims = append(claims, claim)
		}
	}
	for _, part := range m.Offered {
		rewrite, outcome, err := m.unite(ctx, held[part.Origin], part)
		if err != nil {
			return MergePlan{}, err
		}
		plan.Report = append(plan.Report, part.Merged(outcome))
		if outcome == summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED {
			plan.Noted[part.Origin] = rewrite.Receipts
			continue
		}
		plan.Rewrites = append(plan.Rewrites, rewrite)
		count(Claim{Ledger: rewrite.Ledger, New: true}, rewrite.size)
		delete(held, part.Origin)
	}
	for _, part := range m.Held {
		if _, stays := held[part.Origin]; !stays {
			continue
		}
		count(Claim{Ledger: part.Ledger, Own: m.Own(part.Origin)}, part.Size)
		if part.Own {
			plan.OwnVersion, plan.OwnWeight = part.Version, part.Size.Weight
		}
		if len(m.Marks.On(part.Origin)) > 0 {
			plan.Rewrites = append(plan.Rewrites, part.Trimmed())
		}
	}
	return plan, CheckOverlap(m.Name, claims)
}

// unite decides between two copies of an origin, cell by cell. The version alone does not tell: a copy
// lacks what its holders' retentions have dropped.
func (m Merge) unite(ctx context.Context, held, offered Part) (Rewrite, summaryv1.MergeOutcome, error) {
	deltas, receipts := m.Deltas[offered.Origin], held.Receipts.Under(m.Spec)
	r := Rewrite{
		Ledger: offered.succeeding(held.Ledger), First: offered.First, Receipts: receipts.After(deltas, m.Spec),
		Taken: true, Newer: offered.Cells, NewerCells: offered.Size.Cells, size: offered.Size,
	}
	outcome, err := held.Outcome(offered.History)
	if err == nil && slices.ContainsFunc(deltas, func(d Delta) bool { return d.Since.Stamp > receipts.Find(d.Until.Copy).Stamp }) {
		err = ErrStale
	}
	if err != nil || held.Version == 0 || offered.Cells == nil || m.Own(held.Origin) {
		return r, outcome, err
	}
	switch {
	case outcome == summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED:
		r.Ledger = held.Ledger
	case slices.ContainsFunc(deltas, func(d Delta) bool { return d.Since.Version > 0 }):
		r.Places = held.Places.updated(r.Ledger)
	}
	r.First = min(r.First, held.First)
	if err = m.findNewer(ctx, &r, held, offered); r.NewerCells > 0 {
		outcome = summaryv1.MergeOutcome_MERGE_OUTCOME_REPLACED
	}
	return r, outcome, err
}

// findNewer gives a rewrite the offered cells that are newer. A cell only grows, so those are the heavier ones.
func (m Merge) findNewer(ctx context.Context, r *Rewrite, held, offered Part) error {
	filter, slots, err := offered.vicinity(ctx)
	if err != nil {
		return err
	}
	near, err := m.Copy(held.Origin, filter)
	if err != nil {
		return err
	}
	eachNewer := func(ctx context.Context, yield func(cell, older Cell) error) error {
		return offered.Cells.Beside(ctx, near.Select(slots), func(cell, older Cell) error {
			if cell.Count() <= older.Count() {
				return nil
			}
			return yield(cell, older)
		})
	}
	r.Newer = func(ctx context.Context, yield func(Cell) error) error {
		return eachNewer(ctx, func(cell, _ Cell) error { return yield(cell) })
	}
	r.NewerCells, r.size = 0, held.Size
	return eachNewer(ctx, func(cell, older Cell) error {
		r.NewerCells++
		r.size = r.size.Plus(m.sizeOf(cell, r.Levels).Minus(m.sizeOf(older, r.Levels)))
		return nil
	})
}

func (m Merge) sizeOf(cell Cell, levels Levels) (size Size) {
	if cell.Count() == 0 {
		return size
	}
	if m.Resident && cell.Sketch != nil {
		size.Bytes = cellOverhead + cell.Sketch.MemoryBytes()
	}
	size.Cells, size.Weight = 1, cell.Count()
	return levels.count(LevelOf(cell.Bucket), size)
}

// Outcome says what a merge does with an offered copy of an origin. The zero History is none held.
func (h History) Outcome(offered History) (summaryv1.MergeOutcome, error) {
	switch {
	case h.Version == 0:
		return summaryv1.MergeOutcome_MERGE_OUTCOME_ADDED, nil
	case offered.Version > h.Version:
		return summaryv1.MergeOutcome_MERGE_OUTCOME_REPLACED, h.CheckAgainst(offered)
	default:
		return summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED, h.CheckAgainst(offered)
	}
}

// Merged returns the line of a merge's report for an offered copy of an origin.
func (h History) Merged(outcome summaryv1.MergeOutcome) *summaryv1.MergedOrigin {
	return &summaryv1.MergedOrigin{Id: h.Origin.String(), Version: h.Version, Outcome: outcome}
}
