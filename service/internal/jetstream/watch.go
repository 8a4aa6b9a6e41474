package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// agreeWithin is how far the node's clock may be ahead of NATS's, and still be believed.
	agreeWithin = time.Second
	warnedAhead = time.Minute
)

// condition is what the node last learned of NATS.
type condition struct {
	lock sync.Mutex
	// natsTime is what NATS's clock showed at the local time readAt.
	natsTime, readAt time.Time
	// unsynced says which server does not sync its writes, if one does not.
	unsynced error
}

// now returns the node's time. What has expired goes by the earlier of its clock and NATS's, so one wrong clock drops no row.
func (n *Node) now() clock.Time {
	now, c := n.config.Peers.Clock.Now(), &n.condition
	c.lock.Lock()
	defer c.lock.Unlock()
	now.TrustedMs = min(now.TrustedMs, c.natsTime.Add(time.Since(c.readAt)+agreeWithin).UnixMilli())
	return now
}

// probe reads NATS's clock, from the leader that every call needs.
func (n *Node) probe(ctx context.Context) error {
	stream, err := ledStream(ctx, n.api, "KV_"+sharedBucket)
	if err != nil {
		return err
	}
	c := &n.condition
	c.lock.Lock()
	defer c.lock.Unlock()
	c.natsTime = stream.CachedInfo().TimeStamp
	c.readAt = time.Now()
	return nil
}

// Watch calls report whenever the node ceases to be able to serve, or is so again, until Close.
func (n *Node) Watch(report func(serving bool)) {
	serving, ahead := true, false
	look := func(ctx context.Context) {
		err := n.checkHealth(ctx)
		if (err == nil) != serving && ctx.Err() == nil {
			serving = err == nil
			report(serving)
			if serving {
				n.config.Logger.Info("the node can serve again")
			} else {
				n.config.Logger.Error("the node cannot serve", "error", err)
			}
		}
		by := time.Duration(n.now().DoubtedMs()) * time.Millisecond
		if by > warnedAhead && !ahead {
			n.config.Logger.Warn("this node's clock is ahead of NATS's, so retention goes by that; put it right, and restart the node", "by", by)
		}
		ahead = by > warnedAhead
	}
	look(n.ctx)
	n.running.Go(func() {
		for n.pause(n.config.Tuning.WatchEvery) {
			look(n.ctx)
		}
	})
}

func (n *Node) checkHealth(ctx context.Context) error {
	if !n.conn.IsConnected() || !n.bulk.IsConnected() {
		return fmt.Errorf("its connections to NATS are %v and %v", n.conn.Status(), n.bulk.Status())
	}
	return cmp.Or(n.probe(ctx), n.checkSynced())
}

// checkSynced refuses a write while a server is known to acknowledge what it could lose.
func (n *Node) checkSynced() error {
	n.condition.lock.Lock()
	defer n.condition.lock.Unlock()
	if err := n.condition.unsynced; err != nil {
		return fault.New(fault.StorageFailed, "%w", err)
	}
	return nil
}

// pollServers notes what the monitoring ports say. A server may have come back with another configuration.
func (n *Node) pollServers(ctx context.Context) {
	spent := n.room.spentSoFar()
	reports, _ := n.monitors.poll(ctx) // A server that is down stores nothing.
	n.room.measure(reports, spent)
	n.condition.lock.Lock()
	defer n.condition.lock.Unlock()
	n.condition.unsynced = checkReports(reports)
}
