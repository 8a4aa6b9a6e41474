package jetstream

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// quietFor is how long a reader hears nothing before it asks whether there is really nothing.
	quietFor   = time.Second
	retryAfter = 250 * time.Millisecond
	// consumerKeptFor is how long JetStream keeps the consumer of a reader that has gone.
	consumerKeptFor = time.Minute
)

// follow reads the stream until the node is closed. Whatever goes wrong, it starts again from the
// last message that it applied.
func (p *partition) follow() {
	ctx, reported := p.node.ctx, ""
	for ok := true; ok; ok = p.node.pause(retryAfter) {
		err := p.findPlace(ctx)
		if lost := fault.ReasonOf(err) == fault.DataLoss; lost || err == nil {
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
		applied := p.state().sequence
		stream, err := p.node.stream(ctx, p.number)
		if err != nil {
			return err
		}
		switch last := stream.CachedInfo().State.LastSeq; {
		case last == applied:
			return nil
		case last < applied:
			return fault.New(fault.DataLoss, "the stream of partition %d ends at message %d, but %d were read from it; "+
				"NATS has lost some: set its sync_interval to always", p.number, last, applied)
		}
		if _, err := stream.GetMsg(ctx, applied+1); !errors.Is(err, js.ErrMsgNotFound) {
			return unavailable(err)
		}
		if err := p.loadCheckpoint(ctx, applied); err != nil {
			return err
		}
	}
}

// consume applies messages for as long as they come in sequence.
func (p *partition) consume(ctx context.Context) error {
	consumer, err := p.node.api.CreateConsumer(ctx, streamName(p.number), js.ConsumerConfig{
		DeliverPolicy: js.DeliverByStartSequencePolicy, OptStartSeq: p.state().sequence + 1,
		AckPolicy: js.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerKeptFor,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(js.PullMaxBytes(int(p.node.conn.MaxPayload()) + 1<<20))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for known := uint64(0); ; {
		message, err := messages.Next(js.NextMaxWait(quietFor))
		applied := p.state().sequence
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
