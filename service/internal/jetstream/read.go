package jetstream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Shares implements cluster.Directory. What was merged in goes to this node, unless it has failed.
func (n *Node) Shares(ctx context.Context, name string, failed cluster.Failed) (map[string]*peerv1.Share, []uint32, error) {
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
	if failed.Wholly(holder) {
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
		share.Summary, share.Spec, share.Partitions, share.Incarnation = s.GetId(), s.GetSpec(), assigned[reader], n.settings.GetIncarnation()
	}
	return shares, unread, nil
}

// Spec implements cluster.Source.
func (n *Node) Spec(pin *peerv1.Pin) (*model.Spec, error) {
	if pin.GetShare() == nil {
		return nil, fault.New(fault.InvalidRequest, "the node keeps its summaries in JetStream, so it is no fixed peer")
	}
	if err := n.checkCaller(pin.GetShare().GetIncarnation()); err != nil {
		return nil, err
	}
	return model.NewSpec(pin.GetShare().GetSpec())
}

// View implements cluster.Source. It holds all that the share's streams held at the call.
func (n *Node) View(ctx context.Context, pin *peerv1.Pin, spec *model.Spec, filter model.Filter) (*model.View, error) {
	share, horizon := pin.GetShare(), spec.Horizon(pin.GetNowUnixMs())
	parts, errs := make([][]model.Part, len(share.GetPartitions())), make([]error, len(share.GetPartitions()))
	catchingUp, cancel := context.WithTimeout(ctx, cluster.ReplyWithin(ctx))
	defer cancel()
	var reading sync.WaitGroup
	for i, number := range share.GetPartitions() {
		reading.Go(func() {
			errs[i] = fault.Catch(func() error {
				replica, err := n.currentReplica(catchingUp, number)
				if err == nil {
					parts[i], err = unexpired(horizon, filter, func(filter model.Filter) ([]model.Part, error) {
						return replica.Parts(pin.GetName(), share.GetSummary(), filter)
					})
				}
				return err
			})
		})
	}
	merged, err := unexpired(horizon, filter, func(filter model.Filter) ([]model.Part, error) { return n.mergedParts(ctx, share, filter) })
	reading.Wait()
	if err = cmp.Or(err, cluster.PartitionErrors(share.GetPartitions(), errs)); err != nil {
		return nil, err
	}
	return model.JoinParts(spec, append(slices.Concat(parts...), merged...)), nil
}

// unexpired reads parts as they would be had their buckets before the horizon been dropped. A replica
// drops them by its stream's time, which stands still when nothing is written.
func unexpired(horizon int64, filter model.Filter, read func(model.Filter) ([]model.Part, error)) ([]model.Part, error) {
	kept := model.Span{From: horizon, To: model.AllBuckets.To}
	filter.Span = filter.Span.Intersect(kept)
	parts, err := read(filter)
	stale := func(part model.Part) bool { return !part.Span.Empty() && part.Span.From < horizon }
	if err != nil || !slices.ContainsFunc(parts, stale) {
		return parts, err
	}
	// A span starts at the first bucket of any label set, not only of those that the filter passes.
	all, err := read(model.Filter{Span: kept})
	first := map[model.Origin]int64{}
	for _, part := range all {
		for _, cell := range part.Cells {
			if bucket, found := first[part.Origin]; !found || cell.Bucket < bucket {
				first[part.Origin] = cell.Bucket
			}
		}
	}
	for i, part := range parts {
		if bucket, found := first[part.Origin]; stale(part) && found {
			parts[i].Span.From = min(bucket, part.Span.To)
		} else if stale(part) {
			parts[i].Span.From = part.Span.To
		}
	}
	return parts, err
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
	// loading outlasts the read that began it, so that a large object is there for the next.
	loading singleflight.Group
}

func (n *Node) mergedParts(ctx context.Context, share *peerv1.Share, filter model.Filter) ([]model.Part, error) {
	view := &model.View{}
	for _, merged := range share.GetMerged() {
		part, err := n.mergedPart(ctx, merged.GetObject(), filter)
		if err != nil {
			return nil, err
		}
		view.Parts = append(view.Parts, part)
	}
	view.Sort()
	return view.Parts, nil
}

func (n *Node) mergedPart(ctx context.Context, object string, filter model.Filter) (model.Part, error) {
	if part, found := n.merged.part(object, nil, filter); found {
		return part, nil
	}
	loaded, err := n.awaitMerged(ctx, object)
	if err != nil {
		return model.Part{}, err
	}
	part, _ := n.merged.part(object, loaded, filter)
	return part, nil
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

func (n *Node) awaitMerged(ctx context.Context, object string) (*model.Contribution, error) {
	loading := n.merged.loading.DoChan(object, func() (any, error) {
		var loaded *model.Contribution
		err := fault.Catch(func() (err error) {
			loaded, err = n.loadMerged(n.ctx, object)
			return err
		})
		if err == nil {
			n.merged.part(object, loaded, model.Filter{})
		}
		return loaded, err
	})
	select {
	case result := <-loading:
		return result.Val.(*model.Contribution), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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
