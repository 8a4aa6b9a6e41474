package jetstream

import (
	"bytes"
	"context"
	"io"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Merge stores those origins of a view that are new or newer, for all nodes.
func (n *Node) Merge(ctx context.Context, name string, view *model.View) (response *summaryv1.MergeResponse, err error) {
	offer, err := n.merges.ReadOffer(ctx, view, n.config.Peers.Clock.Now().TrustedMs, nil)
	defer offer.Close()
	if err != nil {
		return nil, err
	}
	var replaced []string
	// The parts that are in the object store already stay there, in case the edit must start again.
	stored := map[model.Origin]*storev1.MergedObject{}
	_, err = n.edit(ctx, name, func(s *summary) (bool, error) {
		created := s.createIfMissing(offer.Spec)
		plan, err := n.planMerge(ctx, *s, created, offer)
		if err != nil {
			return false, err
		}
		response, replaced = state.MergeResponse(plan, created), nil
		for _, part := range plan.Taken {
			if stored[part.Origin] == nil {
				if stored[part.Origin], err = n.storeMerged(ctx, *s, offer.Contributions[part.Origin]); err != nil {
					return false, err
				}
			}
			replaced = append(replaced, s.remove(part.Origin)...)
			index, _ := s.search(part.Origin)
			s.Merged = slices.Insert(s.Merged, index, stored[part.Origin])
		}
		return created || len(plan.Taken) > 0, nil
	})
	if err != nil {
		return nil, err
	}
	n.discard(ctx, replaced...)
	return response, nil
}

func (n *Node) planMerge(ctx context.Context, s summary, created bool, offer *state.Offer) (_ model.MergePlan, err error) {
	target := state.Target{Name: s.name, Spec: s.spec, Own: n.ownOrigins(s)}
	if !created {
		if target.Parts, err = n.peers.Origins(ctx, s.name); err != nil {
			return model.MergePlan{}, err
		}
	}
	for i, part := range target.Parts {
		if target.Own(part.Origin) {
			target.Parts[i].Size.Cells = min(part.Size.Cells, 1) // Each partition has its own limit.
		}
	}
	plan, err := n.merges.PlanMerge(target, offer)
	if err == nil && slices.ContainsFunc(plan.Taken, func(part model.Part) bool { return target.Own(part.Origin) }) {
		err = fault.New(fault.OriginDiverged, "the snapshot has rows of a partition that JetStream has lost; delete summary %s, then merge it", s.name)
	}
	return plan, err
}

func (n *Node) storeMerged(ctx context.Context, s summary, contribution *model.Contribution) (*storev1.MergedObject, error) {
	part, err := contribution.Capture(model.Everything, model.AllBuckets.From).Part()
	if err != nil {
		return nil, err
	}
	alone := model.ViewOf(s.spec, []model.Part{part})
	object, err := n.putObject(ctx, summaryKey(s.name), func(w io.Writer) error { return model.WriteSnapshot(ctx, w, alone) })
	if err != nil {
		return nil, err
	}
	return &storev1.MergedObject{Object: object.Name, Contribution: part.Proto(part.Size.Cells), Weight: part.Size.Weight}, nil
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

// Forget drops a merged contribution, for all nodes.
func (n *Node) Forget(ctx context.Context, name string, origin model.Origin) error {
	var objects []string
	_, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		if s.spec == nil {
			return false, state.NotFound(name)
		}
		objects = s.remove(origin)
		return true, state.CheckForget(name, origin, n.ownOrigins(*s)(origin), len(objects) > 0)
	})
	if err == nil {
		n.discard(ctx, objects...)
	}
	return err
}
