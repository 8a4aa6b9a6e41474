package cluster

import (
	"context"
	"slices"
	"strings"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// MergePeers stores the peers' contributions to a summary, moving only those that are new or newer.
func (l *Local) MergePeers(ctx context.Context, name string, allowPartial bool) (*summaryv1.MergePeersResponse, error) {
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	var (
		merged  *summaryv1.MergeResponse
		current []*summaryv1.MergedOrigin
	)
	cost, err := l.peers.read(ctx, &peerv1.Pin{Name: name}, allowPartial, func(r *read) (err error) {
		current = r.leaveOutCurrent()
		merged, err = l.Merge(ctx, name, r.fetch())
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := l.CaughtUp(name); err != nil {
		return nil, err
	}
	origins := slices.Concat(merged.GetOrigins(), current)
	slices.SortFunc(origins, func(a, b *summaryv1.MergedOrigin) int { return strings.Compare(a.GetId(), b.GetId()) })
	return &summaryv1.MergePeersResponse{
		Created: merged.GetCreated(), Origins: origins, Count: merged.GetCount(),
		Unreachable: cost.Unreachable, NodesCovered: cost.Covered, NodesKnown: cost.Known, BytesReceived: uint64(cost.BytesReceived),
	}, nil
}

// leaveOutCurrent unassigns the origins of which this node has the highest version, and reports
// those that a peer has too as ignored.
func (r *read) leaveOutCurrent() (ignored []*summaryv1.MergedOrigin) {
	self := r.holders[0]
	if self.address != "" {
		return nil
	}
	offered := map[model.Origin]uint64{}
	for _, h := range r.holders {
		for _, part := range h.parts {
			if h.nodeID != self.nodeID && self.has(part.Origin) {
				offered[part.Origin] = max(offered[part.Origin], part.Version)
			}
		}
	}
	for origin, version := range offered {
		ignored = append(ignored, model.History{Origin: origin, Version: version}.Merged(summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED))
	}
	self.assigned = nil
	return ignored
}
