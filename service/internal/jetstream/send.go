package jetstream

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// maxRecordBytes ends a record of several updates. So does half of NATS's max_payload.
	maxRecordBytes = 512 << 10
	// maxWaitingBytes is how much one sender holds before it slows its caller.
	maxWaitingBytes = 4 << 20
	// maxLaneBytes is how much all senders hold of updates up to smallBytes, and how much of larger ones.
	maxLaneBytes = 32 << 20
	smallBytes   = 64 << 10
)

// sender takes the updates of one call. It has one record in flight, so that none is applied after
// one that failed; that record holds all the updates that came while the last was under way.
type sender struct {
	node *Node
	room *semaphore.Weighted

	lock    sync.Mutex
	waiting []*pending
}

type pending struct {
	state.Update
	done    bool
	receipt *summaryv1.UpdateResponse
	err     error
}

func (p *pending) bytes() int64 {
	return int64(len(p.Batch) + len(p.RequestID) + len(p.Producer) + len(p.File) + len(p.Cursor) + 80)
}

// NewSender returns a function that queues an update. One goroutine must wait for the updates in
// order, and stop at the first error: it is the waiting that sends them.
func (n *Node) NewSender() state.Sender {
	s := &sender{node: n, room: semaphore.NewWeighted(maxWaitingBytes)}
	return s.submit
}

func (s *sender) submit(ctx context.Context, update state.Update) (state.Wait, error) {
	p := &pending{Update: update}
	cost := min(p.bytes(), maxWaitingBytes)
	if err := s.room.Acquire(ctx, cost); err != nil {
		return nil, err
	}
	leave, err := s.node.enterLane(ctx, p.bytes())
	if err != nil {
		return nil, err
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	s.waiting = append(s.waiting, p)
	return func(ctx context.Context) (*summaryv1.UpdateResponse, error) {
		defer s.room.Release(cost)
		defer leave()
		if !p.done {
			s.node.send(ctx, s.nextRecord())
		}
		return p.receipt, p.err
	}, nil
}

// enterLane waits for the node to have room for an update, and holds that until leave, or the call's end.
func (n *Node) enterLane(ctx context.Context, bytes int64) (leave func(), err error) {
	lane := n.small
	if bytes > smallBytes {
		lane = n.large
	}
	if err := lane.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { lane.Release(bytes) })
	return func() {
		if stop() {
			lane.Release(bytes)
		}
	}, nil
}

// nextRecord takes the first waiting update, and those behind it that can go with it.
func (s *sender) nextRecord() []*pending {
	s.lock.Lock()
	defer s.lock.Unlock()
	first, count, limit := s.waiting[0], 1, min(maxRecordBytes, s.node.conn.MaxPayload()/2)
	for bytes := first.bytes(); count < len(s.waiting); count++ {
		next := s.waiting[count]
		if bytes += next.bytes(); bytes > limit || next.Name != first.Name || next.key() != first.key() {
			break
		}
	}
	group := s.waiting[:count]
	s.waiting = append([]*pending(nil), s.waiting[count:]...)
	return group
}

// key is what a retry has in common with the first try, and so what picks the partition.
func (p *pending) key() string { return p.Producer + p.RequestID }

func (n *Node) partitionFor(key string) uint32 {
	if key == "" {
		return rand.Uint32N(n.PartitionCount())
	}
	return uint32(xxh3.HashString(key) % uint64(n.PartitionCount()))
}

// send settles a group's updates up to the first that fails.
func (n *Node) send(ctx context.Context, group []*pending) {
	s, created, err := n.target(ctx, group[0].Update)
	record := s.record()
	for i := 0; i < len(group) && err == nil; i++ {
		var update *storev1.PartitionUpdate
		if update, err = n.encode(ctx, s, group[i].Update); err == nil {
			record.Updates = append(record.Updates, update)
		}
	}
	var response *peerv1.AppendResponse
	if len(record.Updates) > 0 {
		var failed error
		if response, failed = n.forward(ctx, n.partitionFor(group[0].key()), record); failed == nil {
			failed = refusalError(response.GetRefusal())
		}
		if failed != nil {
			err = failed
		}
	}
	for i, u := range group {
		u.done = true
		u.Batch = nil
		if i < len(response.GetReceipts()) {
			u.receipt = response.GetReceipts()[i]
			u.receipt.Created = created && i == 0
		} else {
			u.err = err
		}
	}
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
	update.Inherited = lineage.Find(u.Source, n.config.Peers.Clock.Now().TrustedMs).Proto()
	return update, err
}

// check refuses an update that no partition should be given. A time too far ahead is no part of
// admission, since streams may hold such rows from the first release.
func (n *Node) check(u state.Update, spec *model.Spec) error {
	w, err := u.Prepare(spec)
	if err != nil {
		return err
	}
	return w.Rows.CheckAhead(n.config.Peers.Clock.Now().NowMs)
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
		if created = s.createIfMissing(spec); created {
			return true, n.check(update, spec)
		}
		return false, nil
	})
	return s, created, err
}
