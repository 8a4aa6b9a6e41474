package jetstream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// Refusing reports whether a full store keeps the node from taking rows.
func (n *Node) Refusing() bool { return n.room.shortage() != nil }

// runShort stops the node from adding rows until makeRoom has succeeded.
func (n *Node) runShort(cause error) {
	r := &n.room
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.short == nil {
		r.short = cause
		r.shortSince = time.Now()
		r.making.wake()
	}
}

// retryRoom lets the next write find what a change has freed.
func (n *Node) retryRoom() {
	n.freeing.wake()
	n.room.making.wake()
}

// withRoom makes a write that adds rows. NATS stores none that it refuses, so it can be tried again.
func (n *Node) withRoom(ctx context.Context, write func() error) error {
	if n.room.shortage() == nil {
		err := write()
		if !isFull(err) {
			return err
		}
		n.runShort(err)
	}
	// The other nodes need a few looks to notice, and to compact their partitions.
	look := n.config.Tuning.WatchEvery
	waiting, cancel := context.WithTimeout(ctx, applyLimit)
	defer cancel()
	for again := true; again; again = n.room.shortWithin(3*look) && n.pause(look/4) {
		if n.room.making.run(waiting, n, n.makeRoom) != nil {
			return cmp.Or[error](ctx.Err(), fault.New(fault.StorageFailed, "nothing was changed, because the node is still making room in JetStream; try again"))
		}
	}
	if err := n.room.shortage(); err != nil {
		return err
	}
	return write()
}

// withLastRoom makes a small write, such as a tombstone, out of the reserve if need be.
func (n *Node) withLastRoom(ctx context.Context, write func() error) error {
	err := write()
	// Another node may be finding out whether the reserve fits again.
	for deadline := time.Now().Add(callLimit); isFull(err) && time.Now().Before(deadline); err = write() {
		n.runShort(err)
		if err := n.releaseReserve(ctx); err != nil {
			return err
		}
		n.pause(retryAfter / 10)
	}
	return err
}

// keepRoom follows the account's limit, and keeps the reserve large enough for the node's next checkpoint.
func (n *Node) keepRoom(ctx context.Context) error {
	if _, err := n.measureAccount(ctx); err != nil {
		return err
	}
	held, err := n.reserved(ctx)
	switch {
	case err != nil:
		return err
	case held == 0:
		n.runShort(storeFull(errReleased))
	case n.room.shortage() == nil:
		if err = n.fillReserve(ctx, n.nextCheckpointBytes()); !isFull(err) {
			return err
		}
		n.runShort(err)
	}
	return n.room.making.run(ctx, n, n.makeRoom)
}

func (n *Node) nextCheckpointBytes() int64 {
	var largest int64
	for _, p := range n.partitions {
		largest = max(largest, p.nextBytes())
	}
	return largest
}

// measureAccount notes the account's limit, and returns its use.
func (n *Node) measureAccount(ctx context.Context) (used int64, err error) {
	info, err := n.api.AccountInfo(ctx)
	if err != nil {
		return 0, explain(err)
	}
	replicas := int64(n.settings.GetReplicas())
	used, limit := int64(info.Store)/replicas, info.Limits.MaxStore/replicas
	if tier, found := info.Tiers[fmt.Sprint("R", replicas)]; found {
		limit = tier.Limits.MaxStore // That of a tier is for one copy.
	}
	r := &n.room
	r.lock.Lock()
	defer r.lock.Unlock()
	r.accountLimit = limit
	if r.refusedAt > 0 {
		r.refusedAt = max(r.refusedAt, used)
	}
	return used, nil
}

// makeRoom releases the reserve, compacts the node's partitions, and takes rows again if the reserve then fits.
func (n *Node) makeRoom(ctx context.Context) {
	r, cause := &n.room, n.room.shortage()
	if cause == nil {
		return
	}
	// Without its monitoring port, this is all that can be learned of a server's limit.
	if codeOf(cause) == serverFull && !r.released {
		used, _ := n.measureAccount(ctx) // It is 0 after an error.
		r.lock.Lock()
		r.refusedAt = max(r.refusedAt, used)
		r.lock.Unlock()
	}
	err := n.compactAll(ctx)
	r.lock.Lock()
	defer r.lock.Unlock()
	switch {
	case err == nil && r.logged:
		n.config.Logger.Info("JetStream's store has room again")
	case err != nil && !r.logged && ctx.Err() == nil:
		n.config.Logger.Error("JetStream's store has no room, so this node takes no rows", "error", err)
	}
	r.logged = err != nil
	// If NATS did not answer, callers learn that and try again.
	r.short = err
	r.released = r.released && err != nil
}

func (n *Node) compactAll(ctx context.Context) error {
	held, err := n.reserved(ctx)
	if err != nil || (held > 0 && n.room.released) {
		return err // Another node has made room.
	}
	if held > 0 {
		if err := n.releaseReserve(ctx); err != nil {
			return err
		}
	}
	n.room.released = true
	failed := n.tidy(ctx)
	// The small ones go first, and leave their room to the large.
	partitions := slices.SortedFunc(maps.Values(n.partitions), func(a, b *partition) int {
		return cmp.Compare(a.progress().replica.MemoryBytes(), b.progress().replica.MemoryBytes())
	})
	for _, p := range partitions {
		n.pollServers(ctx)
		failed = cmp.Or(p.compact(ctx), failed)
	}
	// The reserve must do for the other nodes' partitions too, or this one's rows would take their room.
	largest := n.nextCheckpointBytes()
	for number := range n.PartitionCount() {
		var checkpoint storev1.PartitionCheckpoint
		if _, err := n.shared.get(ctx, checkpointKey(number), &checkpoint); err != nil {
			return err
		}
		largest = max(largest, int64(checkpoint.GetBytes()))
	}
	n.pollServers(ctx)
	if err := n.fillReserve(ctx, largest); err != nil {
		// A partition that NATS kept from being compacted may yet free enough.
		if fault.ReasonOf(failed) == fault.StorageFailed {
			err = failed
		}
		return cmp.Or(n.releaseReserve(ctx), err)
	}
	return nil
}
