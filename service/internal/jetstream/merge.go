package jetstream

import (
	"bytes"
	"context"
	"io"
	"slices"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/model"
)

// merge is one snapshot on its way into a summary.
type merge struct {
	node *Node
	view *model.View
	// stored has the parts that are in the object store already, in case the merge must start again.
	stored   map[model.Origin]*storev1.MergedObject
	response *summaryv1.MergeResponse
	replaced []string
}

// Merge stores those contributions of a view that are new or newer, for all nodes.
func (n *Node) Merge(ctx context.Context, name string, view *model.View) (*summaryv1.MergeResponse, error) {
	if _, err := view.Contributions(); err != nil {
		return nil, err
	}
	m := &merge{node: n, view: view, stored: map[model.Origin]*storev1.MergedObject{}}
	if _, err := n.edit(ctx, name, func(s *summary) (bool, error) { return m.into(ctx, s) }); err != nil {
		return nil, err
	}
	n.discard(ctx, m.replaced...)
	description, err := n.Describe(ctx, name)
	m.response.Count = description.GetCount()
	return m.response, err
}

func (m *merge) into(ctx context.Context, s *summary) (changed bool, err error) {
	changed = s.createIfMissing(m.view.Spec)
	m.response, m.replaced = &summaryv1.MergeResponse{Created: changed}, nil
	if err := s.spec.Match(m.view.Spec, "summary "+s.name, "the snapshot"); err != nil {
		return false, err
	}
	own := m.node.ownOrigins(*s)
	var taken []model.Part
	for _, part := range m.view.Parts {
		// A partition is never behind a snapshot that was taken of it.
		outcome := summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED
		if !own[part.Origin.String()] {
			if outcome, err = m.makeWay(s, part); err != nil {
				return false, err
			}
		}
		if outcome != summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED {
			taken = append(taken, part)
		}
		m.response.Origins = append(m.response.Origins, &summaryv1.MergedOrigin{Id: part.Origin.String(), Version: part.Version, Outcome: outcome})
	}
	if err := m.node.checkOverlap(ctx, *s, taken, changed); err != nil {
		return false, err
	}
	for _, part := range taken {
		object, err := m.store(ctx, s.name, part)
		if err != nil {
			return false, err
		}
		index, _ := s.search(part.Origin)
		s.Merged = slices.Insert(s.Merged, index, object)
	}
	var size model.Size
	for _, merged := range s.GetMerged() {
		size = size.Plus(model.Size{Cells: int(merged.GetContribution().GetCells()), Weight: merged.GetWeight()})
	}
	if err := catalog.CheckOrigins(len(s.GetMerged()) + len(own)); err != nil {
		return false, err
	}
	return changed || len(taken) > 0, catalog.CheckSize(s.spec, size, int(m.node.settings.GetMaxCells()))
}

// makeWay says what becomes of a part, and removes the copy that it replaces.
func (m *merge) makeWay(s *summary, part model.Part) (summaryv1.MergeOutcome, error) {
	index, found := s.search(part.Origin)
	if !found {
		return summaryv1.MergeOutcome_MERGE_OUTCOME_ADDED, nil
	}
	held, err := model.HistoryOf(s.Merged[index].GetContribution())
	if err != nil {
		return 0, err
	}
	outcome, err := held.Outcome(part.History)
	if err == nil && outcome == summaryv1.MergeOutcome_MERGE_OUTCOME_REPLACED {
		m.replaced = append(m.replaced, s.Merged[index].GetObject())
		s.Merged = slices.Delete(s.Merged, index, index+1)
	}
	return outcome, err
}

func (m *merge) store(ctx context.Context, name string, part model.Part) (*storev1.MergedObject, error) {
	if m.stored[part.Origin] == nil {
		alone := &model.View{Spec: m.view.Spec, Parts: []model.Part{part}}
		object, err := m.node.putObject(ctx, summaryKey(name), func(w io.Writer) error { return model.WriteSnapshot(w, alone) })
		if err != nil {
			return nil, err
		}
		m.stored[part.Origin] = &storev1.MergedObject{Object: object.Name, Contribution: part.Proto(len(part.Cells)), Weight: part.Size().Weight}
	}
	return m.stored[part.Origin], nil
}

func (s *summary) search(origin model.Origin) (int, bool) {
	return slices.BinarySearchFunc(s.Merged, origin, func(merged *storev1.MergedObject, origin model.Origin) int {
		return bytes.Compare(merged.GetContribution().GetOrigin(), origin[:])
	})
}

// Forget drops a merged contribution, for all nodes.
func (n *Node) Forget(ctx context.Context, name string, origin model.Origin) error {
	var object string
	_, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		if s.spec == nil {
			return false, catalog.NotFound(name)
		}
		place, found := s.search(origin)
		if err := catalog.CheckForget(name, origin, n.ownOrigins(*s)[origin.String()], found); err != nil {
			return false, err
		}
		object = s.Merged[place].GetObject()
		s.Merged = slices.Delete(s.Merged, place, place+1)
		return true, nil
	})
	if err == nil {
		n.discard(ctx, object)
	}
	return err
}
