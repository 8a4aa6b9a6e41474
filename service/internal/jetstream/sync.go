package jetstream

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/types/known/emptypb"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// epochKey has no value. Its revision counts the edits that sources must hear of.
const epochKey = "epoch"

// pushes has a lock for each share of the names.
type pushes [16]sync.Mutex

// awaitTurn keeps the pushes to one summary from overtaking each other, which would make each start again.
func (n *Node) awaitTurn(name string) (end func()) {
	lock := &n.pushes[xxh3.HashString(name)%uint64(len(n.pushes))]
	lock.Lock()
	return lock.Unlock
}

// Epoch implements upstream.Target.
func (n *Node) Epoch(ctx context.Context) (uint64, error) {
	revision, err := n.shared.get(ctx, epochKey, &emptypb.Empty{})
	return n.settings.GetIncarnation() + revision, err
}

// beginEpoch follows an edit, which stands even if this fails.
func (n *Node) beginEpoch(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	revision, err := n.shared.get(ctx, epochKey, &emptypb.Empty{})
	if err == nil {
		err = n.withLastRoom(ctx, func() error { return n.shared.replace(ctx, epochKey, &emptypb.Empty{}, revision) })
	}
	if err != nil && !errors.Is(err, errOvertaken) {
		n.config.Logger.Warn("nodes that sync here may not hear of an edit before the next one", "error", err)
	}
}

// Standing implements upstream.Target.
func (n *Node) Standing(ctx context.Context, outline *peerv1.Outline) (*peerv1.Standing, error) {
	s, err := n.find(ctx, outline.GetName())
	if err != nil {
		return nil, err
	}
	held, err := n.peers.Origins(ctx, s.name, nil)
	if err != nil {
		return nil, err
	}
	var receipts model.Receipts
	for _, merged := range s.GetMerged() {
		receipts = append(receipts, model.ReceiptsOf(merged.GetContribution().GetReceipts())...)
	}
	return n.merges.Standing(outline, s.spec, held.Marks, receipts, n.now().TrustedMs), nil
}

// note gives some merged origins their receipts, and reports whether that changed any.
func (s *summary) note(noted map[model.Origin]model.Receipts) (changed bool) {
	for origin, receipts := range noted {
		if index, found := s.search(origin); found {
			record := s.Merged[index].GetContribution()
			changed = changed || !slices.Equal(receipts, model.ReceiptsOf(record.GetReceipts()))
			record.Receipts = receipts.Protos()
		}
	}
	return changed
}

// dropEmpty takes the merged origins with no cells left off the list, but for those that a plan has just rewritten.
func (n *Node) dropEmpty(ctx context.Context, s *summary, plan model.MergePlan) error {
	home := n.home()
	for _, merged := range slices.Clone(s.GetMerged()) {
		record := merged.GetContribution()
		origin := model.Origin(record.GetOrigin())
		// The places of this cluster's producers outlast their rows.
		if bytes.Equal(record.GetHome(), home[:]) || slices.ContainsFunc(plan.Rewrites, func(r model.Rewrite) bool { return r.Is(origin) }) {
			continue
		}
		part, err := n.mergedPart(ctx, merged.GetObject(), s.spec, model.Filter{})
		if err != nil {
			return err
		}
		if part.Size.Cells == 0 {
			s.remove(origin)
			s.Dropped = &storev1.Dropped{FirstBucket: s.dropped().Union(model.BucketSpan(model.FirstOf(record))).From}
		}
	}
	return nil
}

// dropped is as in model.Summary.
func (s summary) dropped() model.Span {
	if s.GetDropped() == nil {
		return model.Span{}
	}
	return model.BucketSpan(s.GetDropped().GetFirstBucket())
}
