package jetstream

import (
	"context"
	"errors"
	"sync"
	"time"

	js "github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	retryAfter = 250 * time.Millisecond
	// retryLostAfter spares NATS a damaged checkpoint being read again and again.
	retryLostAfter = 2 * time.Second
)

// doubtedFor has the failures that stop a reader for good, and how long each must last to be believed.
var doubtedFor = map[fault.Reason]time.Duration{
	// A server that is starting, or a leader that has yet to store what a follower has delivered, makes messages seem lost.
	fault.DataLoss: 2 * time.Second,
	// The consumer of a reader that was killed counts until it expires.
	fault.LimitExceeded: 2 * consumerKeptFor,
}

// errOutOfSequence sends a reader to find its place again.
var errOutOfSequence = errors.New("a message is out of sequence")

// follow reads the stream until the node is closed. Whatever goes wrong, it starts again from the
// last message that it applied.
func (p *partition) follow() {
	var (
		reported string
		// The same reason has held since that time.
		reason fault.Reason
		since  time.Time
	)
	for ctx, wait := p.node.ctx, time.Duration(0); p.node.pause(wait); {
		err := p.findPlace(ctx)
		if err == nil {
			err = p.consume(ctx, func() {
				reported = ""
				reason = ""
				p.change(func(now *progress) { now.lost = nil })
			})
		}
		if fault.ReasonOf(err) != reason {
			reason = fault.ReasonOf(err)
			since = time.Now()
		}
		wait = retryAfter
		if doubt, final := doubtedFor[reason]; final {
			if time.Since(since) < doubt {
				continue
			}
			wait = retryLostAfter
			p.change(func(now *progress) { now.lost = err })
		}
		if !errors.Is(err, errOutOfSequence) && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			p.node.config.Logger.Warn("a partition cannot be read just now", "partition", p.number, "error", err)
		}
	}
}

// findPlace makes sure that the stream still has the message that the replica needs next. JetStream
// would skip a missing one without a word.
func (p *partition) findPlace(ctx context.Context) error {
	for {
		applied := p.progress().sequence
		stream, err := p.node.stream(ctx, p.number)
		if err != nil {
			return err
		}
		p.streamLimit.Store(stream.CachedInfo().Config.MaxBytes)
		if err := p.checkPast(ctx, stream, p.progress()); err != nil || stream.CachedInfo().State.LastSeq == applied {
			return err
		}
		if _, err := p.message(ctx, applied+1); !errors.Is(err, js.ErrMsgNotFound) {
			return explain(err)
		}
		if err := p.loadCheckpoint(ctx, applied, stream.CachedInfo().State); err != nil {
			return err
		}
	}
}

func (p *partition) message(ctx context.Context, sequence uint64) (*js.RawStreamMsg, error) {
	stream, err := p.node.bulkStream(ctx, streamName(p.number))
	if err != nil {
		return nil, err
	}
	return stream.get(ctx, p.node.conn.MaxPayload(), sequence)
}

// checkPast makes sure that the stream has not lost its end, even if others have since written a new one.
func (p *partition) checkPast(ctx context.Context, stream js.Stream, now progress) error {
	intact := stream.CachedInfo().State.LastSeq >= now.sequence
	if intact && now.ticket != 0 {
		message, err := p.message(ctx, now.sequence)
		if errors.Is(err, js.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return explain(err)
		}
		var record storev1.PartitionRecord
		_ = proto.Unmarshal(message.Data, &record) // It reads as much as it did when it was applied.
		intact = record.GetTicket() == now.ticket
	}
	if !intact {
		return fault.New(fault.DataLoss, "the stream of partition %d no longer has message %d, which was read from it; "+
			"NATS has lost writes: set its sync_interval to always, and restart this node to go on without them", p.number, now.sequence)
	}
	return nil
}

// consume applies messages for as long as they come in sequence. It calls opened once it has a consumer.
func (p *partition) consume(ctx context.Context, opened func()) error {
	last, err := p.lastSequence(ctx)
	if err != nil {
		return err
	}
	c := &consumer{node: p.node, stream: streamName(p.number), pending: last - min(p.progress().sequence, last)}
	defer c.close()
	// The first pull makes the consumer, which could expire while it waits for its turn.
	open := sync.OnceValue(func() error {
		err := c.open(ctx, p.progress().sequence+1)
		if err == nil {
			opened()
		}
		return err
	})
	for err == nil {
		if c.pending > 0 {
			err = p.catchUp(ctx, c, open)
		} else if err = open(); err == nil {
			last, err = p.keepUp(ctx, c, last)
		}
	}
	return err
}

// catchUp pulls messages that are known to wait, of any size. It applies them once it has given back its turn.
func (p *partition) catchUp(ctx context.Context, c *consumer, open func() error) error {
	bytes := p.node.conn.MaxPayload() + envelopeBytes
	giveBack, err := p.node.borrow(ctx, bytes)
	if err != nil {
		return err
	}
	var pulled []message
	if err = open(); err == nil {
		err = c.pull(ctx, min(c.pending, pulledMessages), bytes, func(m message) error {
			pulled = append(pulled, m)
			return nil
		})
	}
	giveBack()
	for _, m := range pulled {
		if err := p.apply(m); err != nil {
			return err
		}
	}
	return err
}

// keepUp waits for new messages. If none comes it returns the stream's end, which must have been reached by the next time.
func (p *partition) keepUp(ctx context.Context, c *consumer, known uint64) (last uint64, err error) {
	before := p.progress().sequence
	err = c.pull(ctx, pulledMessages, standingBytes/int64(len(p.node.partitions)), p.apply)
	if err != nil || c.pending > 0 || p.progress().sequence > before {
		return known, err
	}
	if known > before {
		return 0, errOutOfSequence
	}
	if last, err = p.lastSequence(ctx); err == nil && last < before {
		err = errOutOfSequence
	}
	return last, err
}
