package jetstream

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Merge stores what a summary lacks of a view, and applies its marks, for all nodes.
func (n *Node) Merge(ctx context.Context, merge state.Merge) (response *summaryv1.MergeResponse, err error) {
	before, err := n.lookUp(ctx, merge.Name)
	if err != nil {
		return nil, err
	}
	offer, err := n.merges.ReadOffer(ctx, merge, before.spec, n.now().TrustedMs, nil)
	if err != nil {
		return nil, err
	}
	defer offer.Close()
	if merge.Pushed {
		defer n.awaitTurn(merge.Name)()
	}
	var (
		objects []string
		marked  bool
	)
	after, err := n.edit(ctx, merge.Name, func(s *summary) (bool, error) {
		if s.spec == nil && merge.MustExist {
			return false, state.NotFound(s.name)
		}
		objects = append(objects, objectsOf(s.SharedSummary)...)
		created := s.createIfMissing(merge.View.Spec)
		plan, err := n.planMerge(ctx, *s, created, offer)
		if err == nil {
			err = n.carryOut(ctx, s, plan)
		}
		if err == nil && merge.Pushed && len(plan.Rewrites) > 0 {
			err = n.dropEmpty(ctx, s, plan)
		}
		marked = marked || len(plan.Marks) > 0
		response = state.MergeResponse(plan, created)
		objects = append(objects, objectsOf(s.SharedSummary)...)
		return s.note(plan.Noted) || created || len(plan.Rewrites)+len(plan.Marks) > 0, err
	})
	if marked {
		n.beginEpoch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if response.GetErased() > 0 {
		n.config.Logger.Info("rows were erased", "summary", merge.Name, "count", response.GetErased())
	}
	inUse := objectsOf(after.SharedSummary)
	n.discard(ctx, slices.DeleteFunc(objects, func(object string) bool { return slices.Contains(inUse, object) })...)
	return response, nil
}

func (n *Node) planMerge(ctx context.Context, s summary, created bool, offer *state.Offer) (plan model.MergePlan, err error) {
	var held model.Holding
	if !created {
		if held, err = n.peers.Origins(ctx, s.name, nil); err != nil {
			return plan, err
		}
	}
	own := n.ownOrigins(s)
	plan, err = n.merges.PlanMerge(ctx, state.Target{
		Spec: s.spec, Marks: held.Marks, Own: own,
		Parts: func(marks model.Marks) (state.Held, error) {
			parts, err := n.heldParts(ctx, s, slices.DeleteFunc(held.Parts, func(part model.Part) bool { return !own(part.Origin) }), marks)
			return state.Held{Parts: parts}, err
		},
		Copy: func(origin model.Origin, filter model.Filter) (model.Part, error) {
			index, _ := s.search(origin)
			return n.mergedPart(ctx, s.Merged[index].GetObject(), s.spec, filter)
		},
	}, offer)
	switch {
	case err != nil:
	case slices.ContainsFunc(plan.Rewrites, func(r model.Rewrite) bool { return r.Taken && own(r.Origin) }):
		err = fault.New(fault.OriginDiverged, "the snapshot has rows of a partition that JetStream has lost; delete summary %s, then merge it", s.name)
	case slices.ContainsFunc(plan.Marks, func(mark *model.Mark) bool { return own(mark.Origin) }):
		err = state.CheckSeal(plan.Origins + int(n.PartitionCount()) - 1)
	}
	return plan, err
}

// heldParts returns the parts of the partitions and of what was merged in, with some marks applied.
func (n *Node) heldParts(ctx context.Context, s summary, parts []model.Part, marks model.Marks) ([]model.Part, error) {
	if len(parts) > 0 && len(marks) > 0 {
		marked, err := n.peers.Origins(ctx, s.name, marks)
		if err != nil {
			return nil, err
		}
		own := n.ownOrigins(s)
		parts = slices.DeleteFunc(marked.Parts, func(part model.Part) bool { return !own(part.Origin) })
	}
	for i, part := range parts {
		parts[i].Size.Cells = min(part.Size.Cells, 1) // Each partition has its own limit.
	}
	for _, merged := range s.GetMerged() {
		part, err := n.mergedPart(ctx, merged.GetObject(), s.spec, model.OnlyTotals.Applying(marks))
		if err != nil {
			return nil, err
		}
		part.First = model.FirstOf(merged.GetContribution())
		part.Receipts = model.ReceiptsOf(merged.GetContribution().GetReceipts())
		parts = append(parts, part)
	}
	return parts, nil
}

// carryOut sends each partition the marks on its origins, and stores all else in new objects for the summary.
func (n *Node) carryOut(ctx context.Context, s *summary, plan model.MergePlan) error {
	known, err := n.mergedMarks(ctx, s.GetMarks())
	if err != nil {
		return err
	}
	writer := n.writers(*s)
	var learned model.Marks
	for _, mark := range plan.Marks {
		if partition, found := writer(mark.Origin); !found {
			learned = append(learned, mark)
		} else if err := n.sendMark(ctx, *s, partition, mark); err != nil {
			return err
		}
	}
	for _, rewrite := range plan.Rewrites {
		if _, found := writer(rewrite.Origin); found {
			continue
		}
		if err := n.rewriteMerged(ctx, s, rewrite, learned); err != nil {
			return err
		}
	}
	if len(learned) > 0 {
		s.Marks, err = n.putSnapshot(ctx, *s, model.Holding{Spec: s.spec, Marks: known.With(learned)})
	}
	return err
}

func (n *Node) sendMark(ctx context.Context, s summary, partition uint32, mark *model.Mark) error {
	record := s.record()
	record.Marks = []*storev1.Mark{mark.Proto()}
	response, err := n.forward(ctx, &peerv1.AppendRequest{Partition: partition, Record: record})
	return cmp.Or(err, refusalError(response.GetRefusal()))
}

func (n *Node) rewriteMerged(ctx context.Context, s *summary, rewrite model.Rewrite, learned model.Marks) (err error) {
	var part model.Part
	for _, object := range s.remove(rewrite.Origin) {
		if part, err = n.mergedPart(ctx, object, s.spec, model.Everything.Applying(learned)); err != nil {
			return err
		}
	}
	contribution, err := rewrite.InMemory(ctx, s.spec, part)
	if err != nil {
		return err
	}
	if part, err = contribution.Capture(model.Everything, model.NoHorizons).Part(); err != nil {
		return err
	}
	object, err := n.putSnapshot(ctx, *s, model.Holding{Spec: s.spec, Parts: []model.Part{part}})
	merged := &storev1.MergedObject{Object: object, Contribution: part.Record(), Weight: part.Size.Weight}
	merged.Contribution.Receipts = part.Receipts.Protos()
	index, _ := s.search(rewrite.Origin)
	s.Merged = slices.Insert(s.Merged, index, merged)
	return err
}

func (n *Node) putSnapshot(ctx context.Context, s summary, held model.Holding) (name string, err error) {
	withRoom := n.withRoom
	if len(held.Parts) == 0 {
		withRoom = n.withLastRoom
	}
	err = withRoom(ctx, func() error {
		object, err := n.putObject(ctx, summaryKey(s.name), nil, func(w io.Writer) error { return model.WriteSnapshot(ctx, w, held.View()) })
		if err == nil {
			name = object.Name
		}
		return err
	})
	return name, err
}

// remove takes a merged origin off the list, and returns its object if it was there.
func (s *summary) remove(origin model.Origin) (objects []string) {
	if index, found := s.search(origin); found {
		objects = append(objects, s.Merged[index].GetObject())
		s.Merged = slices.Delete(s.Merged, index, index+1)
	}
	return objects
}

func (s *summary) search(origin model.Origin) (int, bool) {
	return slices.BinarySearchFunc(s.Merged, origin, func(merged *storev1.MergedObject, origin model.Origin) int {
		return bytes.Compare(merged.GetContribution().GetOrigin(), origin[:])
	})
}

// Forget drops some merged contributions, or none, for all nodes.
func (n *Node) Forget(ctx context.Context, name string, origins ...model.Origin) error {
	var objects []string
	_, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		objects = nil
		if s.spec == nil {
			return false, state.NotFound(name)
		}
		own := n.ownOrigins(*s)
		for _, origin := range origins {
			removed := s.remove(origin)
			if err := state.CheckForget(name, origin, own(origin), len(removed) > 0); err != nil {
				return false, err
			}
			objects = append(objects, removed...)
		}
		return true, nil
	})
	if err == nil {
		n.discard(ctx, objects...)
		n.beginEpoch(ctx)
	}
	return err
}
