package cluster

import (
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// markNames returns the marks that any holder has.
func (r *read) markNames() map[model.MarkName]bool {
	names := map[model.MarkName]bool{}
	for _, h := range r.holders {
		for name := range h.marks {
			names[name] = true
		}
	}
	return names
}

// unappliedMarks returns those that a holder lacks, though it has a copy of their origin.
func (r *read) unappliedMarks() map[model.MarkName]bool {
	unapplied := map[model.MarkName]bool{}
	for name := range r.markNames() {
		if slices.ContainsFunc(r.holders, func(h *holder) bool { return !h.marks[name] && h.find(name.Origin) >= 0 }) {
			unapplied[name] = true
		}
	}
	return unapplied
}

// fetchMarks gets each of some marks from the first holder that has it.
func (r *read) fetchMarks(names map[model.MarkName]bool) (model.Marks, error) {
	if len(names) == 0 {
		return nil, nil
	}
	ids := map[*holder][]uint64{}
	for name := range names {
		h := r.holders[slices.IndexFunc(r.holders, func(h *holder) bool { return h.marks[name] })]
		ids[h] = append(ids[h], name.ID)
	}
	fetched := make([]model.Marks, len(r.holders))
	err := r.fullRound(func(i int, h *holder) error {
		if len(ids[h]) == 0 {
			return nil
		}
		request := &peerv1.ReadRequest{Step: &peerv1.ReadRequest_FetchMarks{FetchMarks: &peerv1.FetchMarks{Ids: ids[h]}}}
		return h.call([]*peerv1.ReadRequest{request}, func(_ int, response *peerv1.ReadResponse) (err error) {
			if fetched[i], err = model.MarksOf(response.GetMarks().GetMarks()...); err == nil && len(fetched[i]) != len(ids[h]) {
				err = errOutOfTurn
			}
			return err
		})
	})
	return model.Marks{}.With(slices.Concat(fetched...)), err
}

func (p *pinnedView) fetchMarks(request *peerv1.FetchMarks) *peerv1.Marks {
	ids := slices.Sorted(slices.Values(request.GetIds()))
	wanted := slices.DeleteFunc(slices.Clone(p.Marks), func(mark *model.Mark) bool {
		_, found := slices.BinarySearch(ids, mark.ID)
		return !found
	})
	return &peerv1.Marks{Marks: wanted.Protos()}
}
