package jetstream

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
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
	shares := map[string]*peerv1.Share{holder: {Merged: s.GetMerged(), Marks: s.GetMarks()}}
	for reader := range assigned {
		if reader != holder {
			shares[reader] = &peerv1.Share{}
		}
	}
	for reader, share := range shares {
		share.Summary = s.GetId()
		share.Spec = s.GetSpec()
		share.Former = s.GetFormer()
		share.Partitions = assigned[reader]
		share.Incarnation = n.settings.GetIncarnation()
	}
	return shares, unread, nil
}

var errNoFixedPeer = fault.New(fault.InvalidRequest, "the node keeps its summaries in JetStream, so it is no fixed peer")

// Listed implements cluster.Source.
func (n *Node) Listed(*peerv1.List) (*peerv1.Listed, error) { return nil, errNoFixedPeer }

// Hold implements cluster.Source. It holds all that the share's streams held at the call.
func (n *Node) Hold(ctx context.Context, pin *peerv1.Pin, filterOf func(*model.Spec) model.Filter) (model.Holding, error) {
	share := pin.GetShare()
	if share == nil {
		return model.Holding{}, errNoFixedPeer
	}
	spec, err := model.StoredSpec(share.GetSpec(), share.GetFormer())
	if err = cmp.Or(n.checkCaller(share.GetIncarnation()), err); err != nil {
		return model.Holding{}, err
	}
	// A replica expires cells by its stream's time, which stands still when nothing is written.
	filter, nowMs := filterOf(spec), n.now().TrustedMs
	partitions, errs := make([]model.Holding, len(share.GetPartitions())), make([]error, len(share.GetPartitions()))
	catchingUp, cancel := context.WithTimeout(ctx, cluster.ReplyWithin(ctx))
	defer cancel()
	var reading sync.WaitGroup
	for i, number := range share.GetPartitions() {
		reading.Go(func() {
			errs[i] = fault.Catch(func() error {
				replica, err := n.currentReplica(catchingUp, number)
				if err != nil {
					return err
				}
				held, err := replica.find(pin.GetName(), share.GetSummary())
				if held != nil {
					partitions[i], err = held.CaptureUnder(spec, filter, nowMs).Holding()
				}
				return err
			})
		})
	}
	held := model.Holding{Spec: spec, Parts: make([]model.Part, len(share.GetMerged())), Horizon: spec.Horizon(nowMs)}
	held.Marks, err = n.mergedMarks(ctx, share.GetMarks())
	for i := 0; i < len(held.Parts) && err == nil; i++ {
		held.Parts[i], err = n.mergedPart(ctx, share.GetMerged()[i].GetObject(), spec, filter.Applying(filter.Marks.Without(held.Marks)))
		held.Parts[i].First = model.FirstOf(share.GetMerged()[i].GetContribution())
	}
	reading.Wait()
	for _, partition := range partitions {
		held.Parts = append(held.Parts, partition.Parts...)
		held.Marks = held.Marks.With(partition.Marks)
	}
	if err = cmp.Or(err, cluster.PartitionErrors(share.GetPartitions(), errs)); err != nil {
		return held, err
	}
	// Had it been deleted by now, some partitions might have freed their part.
	s, err := n.lookUp(ctx, pin.GetName())
	if err == nil && s.outdates(share.GetSummary()) {
		err = deletedMeanwhile(s.name)
	}
	return held, err
}

func (n *Node) partition(number uint32) (*partition, error) {
	if p := n.partitions[number]; p != nil {
		return p, nil
	}
	return nil, fault.New(fault.PeerUnreachable, "the node does not read partition %d", number)
}

func (n *Node) currentReplica(ctx context.Context, number uint32) (*replica, error) {
	p, err := n.partition(number)
	if err != nil {
		return nil, err
	}
	return p.current(ctx)
}
