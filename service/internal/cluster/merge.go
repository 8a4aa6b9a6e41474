package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// MergePeers stores the peers' contributions to a summary, moving only the cells that this node lacks.
func (l *Local) MergePeers(ctx context.Context, name string, allowPartial bool) (*summaryv1.MergePeersResponse, error) {
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	if err := l.recallIfBehind(ctx, name); err != nil && !allowPartial {
		return nil, restored(name, err)
	}
	var (
		merged  *summaryv1.MergeResponse
		current []*summaryv1.MergedOrigin
	)
	cost, err := l.peers.read(ctx, &peerv1.Pin{Name: name}, allowPartial, func(r *read) (err error) {
		current = r.leaveOutCurrent()
		deltas := r.leaveOutHad(l.Receipts(name))
		merged, err = l.Merge(ctx, state.Merge{Name: name, View: r.fetch(), Confirmed: true, Deltas: deltas})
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
		Created: merged.GetCreated(), Origins: origins, Count: merged.GetCount(), Erased: merged.GetErased(),
		Unreachable: cost.Unreachable, NodesCovered: cost.Covered, NodesKnown: cost.Known, BytesReceived: uint64(cost.BytesReceived),
	}, nil
}

// leaveOutCurrent unassigns this node's copies. It drops the origins to which no peer has anything to
// add, and reports those that a peer has too as ignored.
func (r *read) leaveOutCurrent() (ignored []*summaryv1.MergedOrigin) {
	self := r.holders[0]
	if self.address != "" {
		return nil
	}
	r.origins = slices.DeleteFunc(r.origins, func(o *origin) bool {
		o.copies = slices.DeleteFunc(o.copies, func(c *copyOf) bool { return c.holder.nodeID == self.nodeID })
		if len(o.assigned()) > 0 {
			return false
		}
		if len(o.copies) > 0 {
			newest := slices.MaxFunc(o.copies, func(a, b *copyOf) int { return cmp.Compare(a.Version, b.Version) })
			ignored = append(ignored, newest.Merged(summaryv1.MergeOutcome_MERGE_OUTCOME_IGNORED))
		}
		return true
	})
	return ignored
}

// leaveOutHad asks each copy only for the cells that have changed since this node's receipt for it.
func (r *read) leaveOutHad(receipts model.Receipts) map[model.Origin][]model.Delta {
	had := map[uint64]uint64{}
	for _, receipt := range receipts {
		had[receipt.Copy] = receipt.Stamp
	}
	deltas := map[model.Origin][]model.Delta{}
	for _, o := range r.origins {
		for _, c := range o.copies {
			until := c.State.InSight()
			if stamp := had[until.Copy]; stamp < until.Stamp {
				c.since = stamp
			}
			deltas[o.Origin] = append(deltas[o.Origin], model.Delta{Since: model.Receipt{Stamp: c.since}, Until: until})
		}
	}
	return deltas
}
