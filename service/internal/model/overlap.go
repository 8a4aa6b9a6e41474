package model

import (
	"fmt"
	"slices"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// Claim is an origin's places, as a merge or a cluster read weighs them against those of others.
type Claim struct {
	Ledger
	// New is set unless the claim has been checked against all others that are not new.
	New bool
	// Own is set for an origin that cannot be forgotten.
	Own bool
}

// CheckOverlap refuses origins of which two hold the same rows of a producer. Origins with no cells
// left are not to be among them.
func CheckOverlap(summary string, claims []Claim) error {
	byHome := map[Home][]Claim{}
	for _, claim := range claims {
		if len(claim.Places) > 0 {
			byHome[claim.Home()] = append(byHome[claim.Home()], claim)
		}
	}
	for _, claim := range claims {
		if !claim.New {
			continue
		}
		for _, other := range byHome[claim.Home()] {
			if err := claim.checkAgainst(summary, other); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Claim) checkAgainst(summary string, other Claim) error {
	if c.Origin == other.Origin {
		return nil
	}
	if len(other.Places) < len(c.Places) {
		c, other = other, c
	}
	for _, a := range c.Places {
		b := other.Places.Find(a.Source)
		if b == nil || !c.Writer.shares(a.Source, other.Writer) || !a.StartsWith(b.FirstRow) {
			continue
		}
		from, to := max(a.Start, b.Start), min(a.Offset, b.Offset)
		if from >= to {
			continue
		}
		pair := []Claim{c, other}
		if c.Own || (!other.Own && b.SeenMs < a.SeenMs) {
			slices.Reverse(pair)
		}
		return fault.New(fault.ProducerRestored, "origins %s and %s both hold rows %d to %d of %s, which were loaded again after a restore, "+
			"a delete or into another summary; to keep the later load, run `summaryctl forget %s %[1]s` on each node that holds version %[7]d "+
			"of that origin, and try again", pair[0].Origin, pair[1].Origin, from+1, to, a.Source, summary, pair[0].Version)
	}
	return nil
}

func (s Source) String() string {
	if s.File != "" {
		return fmt.Sprintf("a file of producer %q", s.Producer)
	}
	return fmt.Sprintf("producer %q", s.Producer)
}
