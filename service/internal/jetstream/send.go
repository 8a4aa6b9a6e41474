package jetstream

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// maxGroupBytes ends a group of several updates. So does half of NATS's max_payload.
	maxGroupBytes = 512 << 10
	// maxWaitingBytes is how much one sender holds before it slows its caller.
	maxWaitingBytes = 4 << 20
	// maxLaneBytes is how much all senders hold of updates up to smallBytes, and how much of larger ones.
	maxLaneBytes = 32 << 20
	smallBytes   = 64 << 10
)

// sender takes the updates of one call. It has one group in flight, so that none is applied after one
// that was refused; that group holds all the updates that came while the last was under way.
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
			s.putBack(s.node.send(ctx, s.nextGroup()))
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

// nextGroup takes the first waiting update, and those behind it that can go with it.
func (s *sender) nextGroup() []*pending {
	s.lock.Lock()
	defer s.lock.Unlock()
	first, count, limit := s.waiting[0], 1, min(maxGroupBytes, s.node.conn.MaxPayload()/2)
	for bytes := first.bytes(); count < len(s.waiting); count++ {
		next := s.waiting[count]
		bytes += next.bytes()
		if bytes > limit || !next.goesWith(first) {
			break
		}
	}
	group := s.waiting[:count]
	s.waiting = append([]*pending(nil), s.waiting[count:]...)
	return group
}

func (s *sender) putBack(unsent []*pending) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.waiting = slices.Concat(unsent, s.waiting)
}

func (p *pending) goesWith(first *pending) bool {
	return p.Name == first.Name && p.Producer == first.Producer && (p.RequestID == "") == (first.RequestID == "")
}

// key is what a retry has in common with the first try, and so what picks the partition.
func (p *pending) key() string { return p.Producer + p.RequestID }

func (n *Node) partitionFor(key string) uint32 {
	if key == "" {
		return rand.Uint32N(n.PartitionCount())
	}
	return uint32(xxh3.HashString(key) % uint64(n.PartitionCount()))
}
