package model

import (
	"context"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// MergePlan is what a merge would do.
type MergePlan struct {
	// Taken are the offered parts that are to take the place of any held ones of their origins.
	Taken  []Part
	Report []*summaryv1.MergedOrigin
	// Size and Origins are the summary's once it has taken them.
	Size    Size
	Origins int
}

// PlanMerge picks the offered parts whose origin is new to a summary, or whose version is higher. It
// reads no cell.
func PlanMerge(name string, held, offered []Part, own func(Origin) bool) (plan MergePlan, err error) {
	kept := map[Origin]Part{}
	for _, part := range held {
		kept[part.Origin] = part
	}
	for _, part := range offered {
		outcome, err := kept[part.Origin].Outcome(part.History)
		if err != nil {
			return MergePlan{}, err
		}
		plan.Report = append(plan.Report, part.Merged(outcome))
		if outcome != summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED {
			part.Ledger = part.succeeding(kept[part.Origin].Ledger)
			plan.Taken = append(plan.Taken, part)
			delete(kept, part.Origin)
		}
	}
	held = slices.DeleteFunc(slices.Clone(held), func(part Part) bool { return kept[part.Origin].Version == 0 })
	var claims []Claim
	for i, part := range slices.Concat(plan.Taken, held) {
		plan.Origins++
		plan.Size = plan.Size.Plus(part.Size)
		if part.Size.Cells > 0 {
			taken := i < len(plan.Taken)
			claims = append(claims, Claim{Ledger: part.Ledger, New: taken, Own: !taken && own(part.Origin)})
		}
	}
	return plan, CheckOverlap(name, claims)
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

// Contribution reads a part of a view into memory, without the buckets before a horizon. It calls grown
// after each cell, which may refuse the size or move cells to disk.
func (p Part) Contribution(ctx context.Context, spec *Spec, horizon int64, grown func(*Contribution) error) (*Contribution, error) {
	c := NewContribution(p.Ledger)
	return c, p.Cells(ctx, func(cell Cell) (err error) {
		if cell.Bucket < horizon {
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
