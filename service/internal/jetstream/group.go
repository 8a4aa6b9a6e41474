package jetstream

import (
	"cmp"
	"context"
	"slices"
	"sync"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// parcel is the updates of a group that go to one partition.
type parcel struct {
	partition uint32
	record    *storev1.PartitionRecord
	// indexes has the place of each in the group.
	indexes []int
}

// send finishes at least the first update of a group, and returns those that it has left for later.
func (n *Node) send(ctx context.Context, group []*pending) (unsent []*pending) {
	s, created, err := n.target(ctx, group[0].Update)
	var updates []*storev1.PartitionUpdate
	for i := 0; i < len(group) && err == nil; i++ {
		var update *storev1.PartitionUpdate
		if update, err = n.encode(ctx, s, group[i].Update); err == nil {
			updates = append(updates, update)
		}
	}
	if len(updates) == 0 {
		group[0].finish(nil, err)
		return group[1:]
	}
	parcels := n.pack(s, group, updates)
	if len(parcels) > 1 {
		// Records for several partitions go at once, so none may follow an update that will be refused.
		updates = updates[:max(n.countSure(ctx, parcels, len(updates)), 1)]
		parcels = n.pack(s, group, updates)
	}
	for _, answer := range n.deliver(ctx, parcels, false) {
		for i, index := range answer.indexes {
			if receipts := answer.response.GetReceipts(); i < len(receipts) {
				receipts[i].Created = created && index == 0
				group[index].finish(receipts[i], nil)
			} else {
				group[index].finish(nil, cmp.Or(answer.err, refusalError(answer.response.GetRefusal())))
			}
		}
	}
	return group[len(updates):]
}

func (p *pending) finish(receipt *summaryv1.UpdateResponse, err error) {
	p.done = true
	p.receipt = receipt
	p.err = err
	p.Batch = nil
}

// pack takes the group's first updates, as they were encoded.
func (n *Node) pack(s summary, group []*pending, updates []*storev1.PartitionUpdate) (parcels []parcel) {
	partition := n.partitionFor(group[0].key())
	for i, update := range updates {
		if update.GetRequestId() != "" {
			partition = n.partitionFor(group[i].key())
		}
		at := slices.IndexFunc(parcels, func(p parcel) bool { return p.partition == partition })
		if at < 0 {
			at = len(parcels)
			parcels = append(parcels, parcel{partition: partition, record: s.record()})
		}
		p := &parcels[at]
		p.record.Updates = append(p.record.Updates, update)
		p.indexes = append(p.indexes, i)
	}
	return parcels
}

// countSure returns how many updates come before the first that a reader would not take.
func (n *Node) countSure(ctx context.Context, parcels []parcel, count int) int {
	for _, answer := range n.deliver(ctx, parcels, true) {
		if taken := len(answer.response.GetReceipts()); taken < len(answer.indexes) {
			count = min(count, answer.indexes[taken])
		}
	}
	return count
}

// answer is what a reader said to a parcel.
type answer struct {
	parcel
	response *peerv1.AppendResponse
	err      error
}

func (n *Node) deliver(ctx context.Context, parcels []parcel, dryRun bool) []answer {
	answers := make([]answer, len(parcels))
	var asking sync.WaitGroup
	for i, p := range parcels {
		a := &answers[i]
		a.parcel = p
		asking.Go(func() {
			a.err = fault.Catch(func() (err error) {
				a.response, err = n.forward(ctx, &peerv1.AppendRequest{Partition: p.partition, Record: p.record, DryRun: dryRun})
				return err
			})
		})
	}
	asking.Wait()
	return answers
}

func (n *Node) encode(ctx context.Context, s summary, u state.Update) (*storev1.PartitionUpdate, error) {
	if err := n.check(u, s.spec); err != nil {
		return nil, err
	}
	update := &storev1.PartitionUpdate{
		RequestId: u.RequestID, Producer: u.Producer, File: u.File, Offset: u.Offset, Cursor: u.Cursor, Run: u.Run, Batch: u.Batch,
	}
	if u.Producer == "" {
		return update, nil
	}
	lineage, err := n.mergedLineage(ctx, s)
	update.Inherited = lineage.Find(u.Source, n.now().TrustedMs).Proto()
	return update, err
}

// check refuses an update that no partition should be given. A time too far ahead is no part of
// admission, since streams may hold such rows from the first release.
func (n *Node) check(u state.Update, spec *model.Spec) error {
	w, err := u.Prepare(spec)
	if err != nil {
		return err
	}
	return w.Rows.CheckAhead(n.now().NowMs)
}

// target finds an update's summary. It creates a missing one only for an update that is valid.
func (n *Node) target(ctx context.Context, update state.Update) (s summary, created bool, err error) {
	if update.Spec == nil {
		s, err = n.find(ctx, update.Name)
		return s, false, err
	}
	spec, err := model.NewSpec(update.Spec)
	if err != nil {
		return s, false, err
	}
	s, err = n.edit(ctx, update.Name, func(s *summary) (bool, error) {
		created = s.createIfMissing(spec)
		if created {
			return true, n.check(update, spec)
		}
		return false, nil
	})
	return s, created, err
}
