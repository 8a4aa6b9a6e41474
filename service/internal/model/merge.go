package model

import (
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// MergePlan is what a merge would do.
type MergePlan struct {
	Taken  []*Contribution
	Report []*summaryv1.MergedOrigin
	// Size and Origins are the summary's once it has taken them.
	Size    Size
	Origins int
}

// PlanMerge picks the offered contributions whose origin is new or whose version is higher. It
// drops their expired cells, and leaves the summary as it is.
func (s *Summary) PlanMerge(name string, offered []*Contribution, nowMs int64) (MergePlan, error) {
	plan := MergePlan{Origins: s.WrittenOrigins()}
	replaced := map[*Contribution]bool{}
	for _, c := range offered {
		held := s.Find(c.Origin)
		var history History
		if held != nil {
			history = held.History
		}
		outcome, err := history.Outcome(c.History)
		if err != nil {
			return MergePlan{}, err
		}
		plan.Report = append(plan.Report, &summaryv1.MergedOrigin{Id: c.Origin.String(), Version: c.Version, Outcome: outcome})
		if outcome == summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED {
			continue
		}
		if outcome == summaryv1.MergeOutcome_MERGE_OUTCOME_ADDED {
			plan.Origins++
		}
		if held != nil {
			successor := c.Ledger().Succeeding(held.Ledger())
			c.History = successor.History
			c.ledger = newLedger(successor.Places)
		}
		c.expire(s.Spec.Horizon(nowMs))
		c.dropped = nil // They were never stored here.
		replaced[held] = true
		plan.Taken = append(plan.Taken, c)
	}
	var claims []Claim
	kept := slices.DeleteFunc(slices.Clone(s.all), func(c *Contribution) bool { return replaced[c] })
	for i, c := range slices.Concat(plan.Taken, kept) {
		plan.Size = plan.Size.Plus(c.Size())
		if c.size.Cells > 0 {
			claims = append(claims, Claim{Ledger: c.Ledger(), New: i < len(plan.Taken), Own: c == s.own})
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

// Contributions takes over the sketches of a snapshot's view, to be merged.
func (v *View) Contributions() (all []*Contribution, err error) {
	all = make([]*Contribution, len(v.Parts))
	for i, part := range v.Parts {
		if all[i], err = part.Contribution(v.Spec); err != nil {
			return nil, fault.New(fault.InvalidSnapshot, "the snapshot is damaged: %w; make another with serialize", err)
		}
	}
	return all, nil
}
