package jetstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	// applyLimit is how long a record that is in the stream may take to come back from it.
	applyLimit = 10 * time.Second
	// stampBytes is the most that a ticket and a time add to a record.
	stampBytes = 30
)

// partition is this node's reader of one stream.
type partition struct {
	node   *Node
	number uint32

	// turn makes the changes of the replica take turns, and keeps it in step with its sequence.
	turn sync.Mutex

	lock sync.Mutex
	now  progress
	// waiting has the records that this reader published and has not yet applied, by ticket.
	waiting map[uint64]chan<- *peerv1.AppendResponse

	checkpoints
}

// progress is how far a reader has come.
type progress struct {
	replica *replica
	// sequence is the last message that the replica includes.
	sequence uint64
	// ticket is that message's, or 0 if the replica came from a checkpoint.
	ticket uint64
	// lost says why it cannot go on, if that is for good.
	lost error
	// changed is closed when a later progress takes this one's place.
	changed chan struct{}
}

func newPartition(n *Node, number uint32) *partition {
	p := &partition{node: n, number: number, waiting: map[uint64]chan<- *peerv1.AppendResponse{}}
	p.now = progress{replica: p.newReplica(), changed: make(chan struct{})}
	return p
}

// A partition's origins in one summary share their first bytes. The rest count its seals.
const originStemBytes = 12

// nextOrigin returns the origin in which a partition goes on after a seal.
func nextOrigin(sealed model.Origin) model.Origin {
	count := sealed[originStemBytes:]
	binary.BigEndian.PutUint32(count, binary.BigEndian.Uint32(count)+1)
	return sealed
}

// originOf returns a partition's first origin.
func (a *account) originOf(summaryID uint64, partition uint32) model.Origin {
	key := binary.BigEndian.AppendUint64(nil, summaryID)
	key = binary.BigEndian.AppendUint64(key, a.settings.GetIncarnation())
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(key, partition))
	return model.Origin(sum[:])
}

func (p *partition) progress() progress {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.now
}

func (p *partition) change(edit func(*progress)) {
	p.lock.Lock()
	defer p.lock.Unlock()
	edit(&p.now)
	close(p.now.changed)
	p.now.changed = make(chan struct{})
}

func (p *partition) lastSequence(ctx context.Context) (uint64, error) {
	stream, err := p.node.stream(ctx, p.number)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// current returns the replica once it includes all that the stream held at the call.
func (p *partition) current(ctx context.Context) (*replica, error) {
	last, err := p.lastSequence(ctx)
	if fault.ReasonOf(err) == fault.DataLoss {
		// Only follow decides that something is lost.
		return nil, cmp.Or(p.progress().lost, explain(fmt.Errorf("the stream of partition %d is not there", p.number)))
	}
	if err != nil {
		return nil, err
	}
	for {
		now := p.progress()
		if now.lost != nil || now.sequence >= last {
			return now.replica, now.lost
		}
		select {
		case <-now.changed:
		case <-ctx.Done():
			return nil, fault.New(fault.PeerUnreachable, "it is still %d messages behind in partition %d", last-now.sequence, p.number)
		}
	}
}

// append stamps and publishes a record, and returns what became of it.
func (p *partition) append(ctx context.Context, record *storev1.PartitionRecord) (*peerv1.AppendResponse, error) {
	if lost := p.progress().lost; lost != nil {
		return nil, lost
	}
	now := p.node.now()
	record.Ticket = rand.Uint64()
	record.NowUnixMs = now.NowMs
	record.DoubtedMs = now.DoubtedMs()
	encoded, err := proto.Marshal(record)
	if err != nil {
		return nil, err
	}
	applied := make(chan *peerv1.AppendResponse, 1)
	p.lock.Lock()
	p.waiting[record.GetTicket()] = applied
	p.lock.Unlock()
	defer p.claim(record.GetTicket())
	if err := p.publish(ctx, encoded, len(record.GetUpdates()) > 0); err != nil {
		return nil, err
	}
	select {
	case response := <-applied:
		if response != nil {
			return response, nil
		}
	case <-time.After(applyLimit):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, fault.New(fault.StorageFailed, "the reader of partition %d is behind, and cannot say what became of the update; "+
		"try again, with the same request id or offset", p.number)
}

// dryRun returns an empty receipt for each update that the reader would take just now.
func (p *partition) dryRun(record *storev1.PartitionRecord) *peerv1.AppendResponse {
	p.turn.Lock()
	defer p.turn.Unlock()
	taken := 0
	if now := p.progress(); now.lost == nil && p.node.room.shortage() == nil {
		taken = now.replica.foresee(record)
	}
	return &peerv1.AppendResponse{Receipts: slices.Repeat([]*summaryv1.UpdateResponse{{}}, taken)}
}

func (a *account) checkPayload(bytes int) error {
	// The limit is 0 while a connection is being made.
	if limit := a.conn.MaxPayload(); limit > 0 && int64(bytes) > limit {
		return fault.New(fault.LimitExceeded, "the batch has %d bytes, over NATS's max_payload of %d; send smaller batches, or raise that",
			bytes, limit).With("max_batch_bytes", uint64(limit))
	}
	return nil
}

// publish lets a record with no rows use the last room, since it frees more than it takes.
func (p *partition) publish(ctx context.Context, record []byte, hasRows bool) error {
	n := p.node
	if err := cmp.Or(n.checkPayload(len(record)), n.checkSynced()); err != nil {
		return err
	}
	send := func() error {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		_, err := n.api.Publish(ctx, subject(p.number), record)
		return explain(err)
	}
	if !hasRows {
		return send()
	}
	return n.withRoom(ctx, func() error {
		if err := n.room.spend(len(record)); err != nil {
			return err
		}
		return send()
	})
}

// claim returns where the outcome of a record is awaited, once.
func (p *partition) claim(ticket uint64) chan<- *peerv1.AppendResponse {
	p.lock.Lock()
	defer p.lock.Unlock()
	defer delete(p.waiting, ticket)
	return p.waiting[ticket]
}

// abandonWaiting ends the wait for records that a checkpoint may have passed over.
func (p *partition) abandonWaiting() {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, applied := range p.waiting {
		close(applied)
	}
	clear(p.waiting)
}

// apply takes the stream's next message. One that is no record is refused alike by every reader.
func (p *partition) apply(m message) error {
	p.turn.Lock()
	defer p.turn.Unlock()
	if m.sequence != p.progress().sequence+1 {
		return errOutOfSequence
	}
	var (
		record   storev1.PartitionRecord
		receipts []*summaryv1.UpdateResponse
	)
	refused := proto.Unmarshal(m.data, &record)
	if refused == nil {
		// A panic would stop every reader, and again at each start.
		refused = fault.Catch(func() (err error) {
			receipts, err = p.progress().replica.take(&record)
			return err
		})
	}
	p.change(func(now *progress) { now.sequence, now.ticket = m.sequence, record.GetTicket() })
	if applied := p.claim(record.GetTicket()); applied != nil {
		applied <- &peerv1.AppendResponse{Receipts: receipts, Refusal: refusalMessage(refused)}
	}
	p.stale = p.stale || len(record.GetMarks()) > 0
	p.checkpointIfDue(len(m.data))
	return nil
}

func refusalMessage(err error) *peerv1.Refusal {
	if err == nil {
		return nil
	}
	refused := &peerv1.Refusal{Reason: string(fault.Internal), Message: err.Error()}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		refused.Reason = string(known.Reason)
		refused.Metadata = known.Metadata
	}
	return refused
}

func refusalError(refused *peerv1.Refusal) error {
	if refused == nil {
		return nil
	}
	err := fault.New(fault.Reason(refused.GetReason()), "%s", refused.GetMessage())
	err.Metadata = refused.GetMetadata()
	return err
}

// Status implements cluster.Source. It says how far behind its stream the node is in each partition.
func (n *Node) Status(ctx context.Context) *peerv1.PingResponse {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	numbers, names := n.ownPartitions(), map[string]bool{}
	lags := make([]*summaryv1.PartitionLag, len(numbers))
	var asking sync.WaitGroup
	for i, number := range numbers {
		for _, s := range n.partitions[number].progress().replica.list() {
			names[s.Name] = true
		}
		asking.Go(func() {
			last, err := n.partitions[number].lastSequence(ctx)
			now := n.partitions[number].progress()
			lags[i] = &summaryv1.PartitionLag{Partition: number, Behind: last - min(now.sequence, last)}
			if err = errors.Join(now.lost, err); err != nil {
				lags[i].Error = err.Error()
			}
		})
	}
	asking.Wait()
	return &peerv1.PingResponse{Summaries: uint64(len(names)), Partitions: lags}
}
