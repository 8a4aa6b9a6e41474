package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
)

const (
	// envelopeBytes is the most that its subjects add to a message.
	envelopeBytes  = 1 << 10
	pulledMessages = 1024
	// earlyPulls may come before all servers of a cluster have heard of a new consumer.
	earlyPulls = 10
	// consumerKeptFor is how long JetStream keeps the consumer of a reader that was killed.
	consumerKeptFor = 5 * time.Second
)

type message struct {
	data     []byte
	sequence uint64
}

// consumer pulls a stream's messages. The client's own does not say why a pull has ended, which a budget needs to know.
type consumer struct {
	node         *Node
	stream, name string
	// The status that ends a pull comes to the inbox and that pull's number.
	inbox   string
	replies *nats.Subscription
	pulls   int
	// pending is how many messages are known to wait.
	pending uint64
}

// open makes the consumer. Close must follow, whatever the outcome.
func (c *consumer) open(ctx context.Context, from uint64) (err error) {
	c.name = rand.Text()
	c.inbox = c.node.bulk.NewInbox()
	if c.replies, err = c.node.bulk.SubscribeSync(c.inbox + ".*"); err != nil {
		return explain(err)
	}
	// A request that was given up could make the consumer after close has deleted it.
	_, err = c.node.api.CreateConsumer(context.WithoutCancel(ctx), c.stream, js.ConsumerConfig{
		Name: c.name, DeliverPolicy: js.DeliverByStartSequencePolicy, OptStartSeq: from,
		AckPolicy: js.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: consumerKeptFor,
	})
	return explain(err)
}

// close deletes the consumer, since an account may allow only a few. Else it expires.
func (c *consumer) close() {
	if c.replies == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.replies.Unsubscribe()
	_ = c.node.api.DeleteConsumer(ctx, c.stream, c.name)
}

// pull asks for messages, and calls take with each. It returns once no more of them can come.
func (c *consumer) pull(ctx context.Context, messages uint64, bytes int64, take func(message) error) error {
	c.pulls++
	reply, wait := fmt.Sprint(c.inbox, ".", c.pulls), c.node.config.Tuning.WatchEvery
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, messages, bytes, wait)
	if err := c.node.bulk.PublishRequest(js.DefaultAPIPrefix+"CONSUMER.MSG.NEXT."+c.stream+"."+c.name, reply, request); err != nil {
		return explain(err)
	}
	known := c.pending
	c.pending = 0
	for messages > 0 && bytes > 0 {
		got, err := c.next(ctx, wait+time.Second)
		if errors.Is(err, nats.ErrNoResponders) && c.pulls < earlyPulls && c.node.pause(retryAfter/earlyPulls) {
			c.pending = known
			return nil
		}
		if err != nil {
			return explain(err)
		}
		if got.Subject == reply {
			return c.end(got.Header.Get("Status"), got.Header.Get("Description"))
		}
		if strings.HasPrefix(got.Subject, c.inbox) {
			continue // It ends an earlier pull, which had all that it asked for.
		}
		about, err := got.Metadata()
		if err != nil {
			return err
		}
		if err := take(message{got.Data, about.Sequence.Stream}); err != nil {
			return err
		}
		c.pending = about.NumPending
		messages--
		bytes -= int64(got.Size())
	}
	return nil
}

func (c *consumer) end(status, description string) error {
	switch {
	case status == "408": // The time is up.
	case strings.Contains(description, "Exceeds MaxBytes"):
		c.pending = max(c.pending, 1)
	default:
		return fmt.Errorf("its consumer answers %s %s", status, description)
	}
	return nil
}

// next gives up only once all that waited on a slow link has come.
func (c *consumer) next(ctx context.Context, patience time.Duration) (*nats.Msg, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	got, err := c.replies.NextMsgWithContext(waiting)
	if !errors.Is(err, context.DeadlineExceeded) {
		return got, err
	}
	if err := c.node.drain(ctx); err != nil {
		return nil, err
	}
	return c.replies.NextMsg(0)
}
