package state

import (
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Oldest returns the bucket before which a summary takes no pushed row.
func (m *Machine) Oldest(name string, spec *model.Spec, trustedMs int64) int64 {
	return spec.Oldest(m.takesAsOf(name, trustedMs))
}

// takesAsOf lets a relay take rows that have expired here, to pass them on.
func (c Config) takesAsOf(name string, trustedMs int64) int64 {
	if c.holds(name) {
		return trustedMs - c.HoldMs
	}
	return trustedMs
}

func (c Config) holds(name string) bool { return c.Holds != nil && c.Holds(name) }

// Standing answers a source's outline of a summary that has a spec, some marks and the receipts of all its origins.
func (m *Machine) Standing(outline *peerv1.Outline, spec *model.Spec, marks model.Marks, receipts model.Receipts, trustedMs int64) *peerv1.Standing {
	standing := &peerv1.Standing{Exists: true}
	if oldest := m.Oldest(outline.GetName(), spec, trustedMs); oldest != model.AllBuckets.From {
		standing.Oldest = &oldest
	}
	copies := setOf(outline.GetCopies())
	standing.Receipts = slices.DeleteFunc(receipts.Under(spec), func(r model.Receipt) bool { return !copies[r.Copy] }).Protos()
	lacked := setOf(outline.GetMarks())
	for _, mark := range marks {
		if !lacked[mark.ID] {
			standing.Marks = append(standing.Marks, mark.Proto())
		}
		delete(lacked, mark.ID)
	}
	standing.LackedMarks = slices.DeleteFunc(slices.Clone(outline.GetMarks()), func(id uint64) bool { return !lacked[id] })
	return standing
}

func setOf(ids []uint64) map[uint64]bool {
	set := make(map[uint64]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
