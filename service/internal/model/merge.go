package model

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// MergePlan is what a merge would do.
type MergePlan struct {
	Rewrites []Rewrite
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

// Rewrite says what an origin is to be made of: some slots of the held copy, and the others of the
// offered one, both without what marks erase.
type Rewrite struct {
	Ledger
	First         int64
	Held, Offered Spans
	// Taken is set unless only marks change the origin.
	Taken bool
	size  Size
}

// Trimmed returns the rewrite of a held part that only marks change.
func (p Part) Trimmed() Rewrite {
	return Rewrite{Ledger: p.Ledger, First: p.First, Held: Spans{AllBuckets}}
}

// Merge is what a plan is made from. The parts have their totals, and each side the other's marks applied.
type Merge struct {
	Name          string
	Timed         bool
	Held, Offered []Part
	// Own reports whether an origin takes the summary's updates.
	Own func(Origin) bool
}

// Plan takes from the offered parts what the summary lacks. It reads no cell.
func (m Merge) Plan() (plan MergePlan, err error) {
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
		rewrite, outcome, err := m.unite(held[part.Origin], part)
		if err != nil {
			return MergePlan{}, err
		}
		plan.Report = append(plan.Report, part.Merged(outcome))
		if outcome != summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED {
			plan.Rewrites = append(plan.Rewrites, rewrite)
			count(Claim{Ledger: rewrite.Ledger, New: true}, rewrite.size)
			delete(held, part.Origin)
		}
	}
	for _, part := range m.Held {
		if _, stays := held[part.Origin]; !stays {
			continue
		}
		count(Claim{Ledger: part.Ledger, Own: m.Own(part.Origin)}, part.Size)
		if part.Own {
			plan.OwnVersion, plan.OwnWeight = part.Version, part.Size.Weight
		}
		if part.Erased.Cells > 0 {
			plan.Rewrites = append(plan.Rewrites, part.Trimmed())
		}
	}
	return plan, CheckOverlap(m.Name, claims)
}

// unite decides between two copies of an origin. A cell only grows, so in each slot the heavier copy is
// the newer. The version alone does not tell: a copy lacks what its holders' retentions have dropped.
func (m Merge) unite(held, offered Part) (Rewrite, summaryv1.MergeOutcome, error) {
	outcome, err := held.Outcome(offered.History)
	r := Rewrite{Ledger: offered.succeeding(held.Ledger), First: offered.First, Offered: Spans{AllBuckets}, Taken: true, size: offered.Size}
	newer := outcome != summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED
	if err != nil || held.Version == 0 || !m.Timed || offered.Totals == nil || held.Totals == nil || (!newer && m.Own(held.Origin)) {
		return r, outcome, err
	}
	if !newer {
		r.Ledger = held.Ledger
	}
	r.First = min(r.First, held.First)
	adds, err := r.weigh(held, offered)
	if adds {
		outcome = summaryv1.MergeOutcome_MERGE_OUTCOME_REPLACED
	}
	return r, outcome, err
}

// weigh keeps the slots in which the held copy is heavier, and reports whether the offered one is in any.
func (r *Rewrite) weigh(held, offered Part) (adds bool, err error) {
	ours, err := held.AllTotals(AllBuckets)
	if err != nil {
		return false, err
	}
	theirs, err := offered.AllTotals(AllBuckets)
	var (
		keeping   bool
		keptCells int
	)
	ours.Pair(theirs, func(slot int64, ours, theirs Total) {
		adds = adds || theirs.Weight > ours.Weight
		if ours.Weight <= theirs.Weight {
			keeping = false
			return
		}
		kept := BucketSpan(slot)
		if keeping {
			kept.From = r.Held[len(r.Held)-1].To
		}
		keeping, r.Held = true, r.Held.Append(kept)
		keptCells += ours.Cells
		r.size = r.size.Plus(r.Levels.count(LevelOf(slot), Size{Cells: ours.Cells - theirs.Cells, Weight: ours.Weight - theirs.Weight}))
	})
	r.Offered = r.Held.Complement()
	r.size.Bytes += held.Size.Bytes / max(held.Size.Cells, 1) * keptCells
	return adds, err
}

// InMemory makes the origin from the parts of both copies, of which one may be missing.
func (r Rewrite) InMemory(ctx context.Context, spec *Spec, held, offered Part) (*Contribution, error) {
	c := NewContribution(r.Ledger)
	c.First = r.First
	for _, source := range []struct {
		part  Part
		slots Spans
	}{{held, r.Held}, {offered, r.Offered}} {
		if len(source.slots) == 0 {
			continue
		}
		if err := source.part.Select(source.slots)(ctx, func(cell Cell) error { return c.Insert(spec, cell) }); err != nil {
			return nil, err
		}
	}
	return c, nil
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

// Contribution reads a part of a view into memory, without what has expired. It calls grown
// after each cell, which may refuse the size or move cells to disk.
func (p Part) Contribution(ctx context.Context, spec *Spec, horizons Horizons, grown func(*Contribution) error) (*Contribution, error) {
	c := NewContribution(p.Ledger)
	return c, p.Cells(ctx, func(cell Cell) (err error) {
		if !horizons.Keeps(cell.Bucket) {
			return nil
		}
		if cell, err = spec.Decoded(cell); err == nil {
			err = c.Insert(spec, cell)
		}
		if err != nil {
			return fault.New(fault.InvalidSnapshot, "the snapshot is damaged: %w; make another with serialize", err)
		}
		return grown(c)
	})
}
