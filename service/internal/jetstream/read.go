package jetstream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Shares implements cluster.Directory. What was merged in goes to this node, unless it has failed.
func (n *Node) Shares(ctx context.Context, name string, failed []string) (map[string]*peerv1.Share, []uint32, error) {
	s, err := n.find(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	all := make([]uint32, n.PartitionCount())
	for i := range all {
		all[i] = uint32(i)
	}
	assigned, unread, err := n.assign(ctx, all, failed)
	if err != nil {
		return nil, nil, err
	}
	holder := cluster.ThisNode
	if slices.Contains(failed, holder) {
		if len(assigned) == 0 {
			return nil, unread, nil
		}
		holder = slices.Min(slices.Collect(maps.Keys(assigned)))
	}
	shares := map[string]*peerv1.Share{holder: {Merged: s.GetMerged()}}
	for reader := range assigned {
		if reader != holder {
			shares[reader] = &peerv1.Share{}
		}
	}
	for reader, share := range shares {
		share.Summary, share.Spec, share.Partitions = s.GetId(), s.GetSpec(), assigned[reader]
	}
	return shares, unread, nil
}

// Spec implements cluster.Source.
func (n *Node) Spec(pin *peerv1.Pin) (*model.Spec, error) {
	if pin.GetShare() == nil {
		return nil, fault.New(fault.InvalidRequest, "the node keeps its summaries in JetStream, so it is no fixed peer")
	}
	return model.NewSpec(pin.GetShare().GetSpec())
}

// View implements cluster.Source. It holds all that the share's streams held at the call.
func (n *Node) View(ctx context.Context, pin *peerv1.Pin, spec *model.Spec, filter model.Filter) (*model.View, error) {
	// Replicas expire cells by their streams' time, which stands still when nothing is written.
	kept := model.Span{From: spec.Horizon(pin.GetNowUnixMs()), To: model.AllBuckets.To}
	filter.Span = filter.Span.Intersect(kept)
	share := pin.GetShare()
	parts := make([][]model.Part, len(share.GetPartitions())+1)
	reading, ctx := errgroup.WithContext(ctx)
	for i, number := range share.GetPartitions() {
		reading.Go(func() error {
			replica, err := n.currentReplica(ctx, number)
			if err == nil {
				parts[i+1], err = replica.Parts(pin.GetName(), share.GetSummary(), filter)
			}
			return err
		})
	}
	reading.Go(func() (err error) {
		parts[0], err = n.mergedParts(ctx, share, filter)
		return err
	})
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	view := model.JoinParts(spec, slices.Concat(parts...))
	for i, part := range view.Parts {
		view.Parts[i].Span = part.Span.Intersect(kept)
	}
	return view, nil
}

func (n *Node) partition(number uint32) (*partition, error) {
	if p := n.partitions[number]; p != nil {
		return p, nil
	}
	return nil, fault.New(fault.PeerUnreachable, "the node does not read partition %d", number)
}

func (n *Node) currentReplica(ctx context.Context, number uint32) (*catalog.Replica, error) {
	p, err := n.partition(number)
	if err != nil {
		return nil, err
	}
	return p.current(ctx)
}

// mergedCache holds the merged contributions that this node has read, by object.
type mergedCache struct {
	lock sync.Mutex
	held map[string]*model.Contribution
}

func (n *Node) mergedParts(ctx context.Context, share *peerv1.Share, filter model.Filter) ([]model.Part, error) {
	view := &model.View{}
	for _, merged := range share.GetMerged() {
		part, found := n.merged.part(merged.GetObject(), nil, filter)
		if !found {
			loaded, err := n.loadMerged(ctx, merged.GetObject())
			if err != nil {
				return nil, err
			}
			part, _ = n.merged.part(merged.GetObject(), loaded, filter)
		}
		view.Parts = append(view.Parts, part)
	}
	view.Sort()
	return view.Parts, nil
}

// part returns cells of an object's contribution, after storing loaded as that unless it is nil.
func (c *mergedCache) part(object string, loaded *model.Contribution, filter model.Filter) (model.Part, bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if loaded != nil {
		c.held[object] = loaded
	}
	if contribution := c.held[object]; contribution != nil {
		return contribution.Part(filter), true
	}
	return model.Part{}, false
}

func (c *mergedCache) keepOnly(objects map[string]bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.held, func(object string, _ *model.Contribution) bool { return !objects[object] })
}

func (n *Node) loadMerged(ctx context.Context, name string) (*model.Contribution, error) {
	object, err := n.getObject(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	view, err := model.ReadSnapshot(object, func(*model.Spec, model.Size) error { return nil })
	if err != nil {
		return nil, err
	}
	if len(view.Parts) != 1 {
		return nil, errors.New("a merged object holds other than one contribution")
	}
	return view.Parts[0].Contribution(view.Spec)
}
