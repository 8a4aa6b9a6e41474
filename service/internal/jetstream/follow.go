package jetstream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// quietFor is how long a reader hears nothing before it asks whether there is really nothing.
	quietFor   = time.Second
	retryAfter = 250 * time.Millisecond
	// consumerKeptFor is how long JetStream keeps the consumer of a reader that has gone.
	consumerKeptFor = 30 * time.Second
	// lossDoubtedFor is how long messages must stay missing. A server that is starting, or a leader that
	// has yet to store what a follower has delivered, makes them seem so for a moment.
	lossDoubtedFor = 2 * time.Second
	// pulledMessages is how many a reader asks for ahead.
	pulledMessages = 64
)

// follow reads the stream until the node is closed. Whatever goes wrong, it starts again from the
// last message that it applied.
func (p *partition) follow() {
	ctx, reported := p.node.ctx, ""
	var missingSince time.Time
	for ok := true; ok; ok = p.node.pause(retryAfter) {
		err := p.findPlace(ctx)
		if missing := fault.ReasonOf(err) == fault.DataLoss; !missing {
			missingSince = time.Time{}
		} else if missingSince = cmp.Or(missingSince, time.Now()); time.Since(missingSince) < lossDoubtedFor {
			continue
		}
		if err == nil || !missingSince.IsZero() {
			p.change(func(now *progress) { now.lost = err })
		}
		if err == nil {
			reported, err = "", p.consume(ctx)
		}
		if err != nil && ctx.Err() == nil && err.Error() != reported {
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
		if err := p.checkPast(ctx, stream); err != nil || stream.CachedInfo().State.LastSeq == applied {
			return err
		}
		if _, err := stream.GetMsg(ctx, applied+1); !errors.Is(err, js.ErrMsgNotFound) {
			return unavailable(err)
		}
		if err := p.loadCheckpoint(ctx, applied); err != nil {
			return err
		}
	}
}

// checkPast makes sure that the stream has not lost its end, even if others have since written a new one.
func (p *partition) checkPast(ctx context.Context, stream js.Stream) error {
	now := p.progress()
	intact := stream.CachedInfo().State.LastSeq >= now.sequence
	if intact && now.ticket != 0 {
		message, err := stream.GetMsg(ctx, now.sequence)
		if errors.Is(err, js.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return unavailable(err)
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

// consume applies messages for as long as they come in sequence.
func (p *partition) consume(ctx context.Context) error {
	consumer, err := p.node.api.CreateConsumer(ctx, streamName(p.number), js.ConsumerConfig{
		DeliverPolicy: js.DeliverByStartSequencePolicy, OptStartSeq: p.progress().sequence + 1,
		AckPolicy: js.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerKeptFor,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(js.PullMaxMessagesWithBytesLimit(pulledMessages, int(p.node.conn.MaxPayload())+4<<20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for known := uint64(0); ; {
		message, err := messages.Next(js.NextMaxWait(quietFor))
		applied := p.progress().sequence
		if errors.Is(err, nats.ErrTimeout) {
			if known > applied {
				return errors.New("its consumer has stalled")
			}
			if known, err = p.lastSequence(ctx); err != nil || known < applied {
				return err
			}
			continue
		}
		if err != nil {
			return err
		}
		if about, err := message.Metadata(); err != nil || about.Sequence.Stream != applied+1 {
			return err
		}
		p.apply(message, applied+1)
		p.checkpointIfDue(len(message.Data()))
	}
}
