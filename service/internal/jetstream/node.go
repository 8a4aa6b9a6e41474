// Package jetstream keeps summaries in NATS JetStream, so that nodes hold nothing of their own.
//
// Each partition is a stream of updates that have not been admitted. Every reader of it feeds a
// state machine, and so builds the same contribution to each summary. Specs and the roster are in
// key-value stores; checkpoints and merged contributions are in an object store.
package jetstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// startLimit is how long Start waits for the partitions to be read. After that they catch up while the node serves.
	startLimit  = time.Minute
	remindEvery = 10 * time.Second
)

// Config says which JetStream cluster a node uses, and what it does there.
type Config struct {
	Server Server
	// Peers says how to reach the other nodes. Open sets its Source and Directory.
	Peers cluster.Config
	// PartitionCount, Replicas and MaxCells are fixed by the first node. 0 takes the cluster's.
	PartitionCount, Replicas, MaxCells int
	DefaultMaxCells                    int
	// MaxBytes, unless 0, is what one copy of all streams may take.
	MaxBytes int64
	// Partitions are those that the node reads. Nil means all.
	Partitions []int
	// MaxMemory, unless 0, stops this node from publishing once its partitions take that many bytes.
	MaxMemory int64
	Logger    *slog.Logger
	Tuning    Tuning
}

// Tuning holds what tests change.
type Tuning struct {
	// CheckpointBytes is the least that a stream grows between checkpoints, in a store that has room.
	CheckpointBytes int
	// SweepEvery is how often what was deleted or has expired is freed.
	SweepEvery time.Duration
	// AbandonedAfter is how long an object may be stored before a key points to it.
	AbandonedAfter time.Duration
	// WatchEvery is how often the node looks at NATS, and an idle reader at its stream.
	WatchEvery time.Duration
	Dialer     nats.CustomDialer
}

// DefaultTuning is for all but tests.
var DefaultTuning = Tuning{CheckpointBytes: 8 << 20, SweepEvery: time.Minute, AbandonedAfter: 2 * transferLimit, WatchEvery: time.Second}

// Node is one summaryd's part in the cluster. Its methods may be called concurrently.
type Node struct {
	pushes pushes
	config Config
	*account
	peers      *cluster.Cluster
	partitions map[uint32]*partition
	roster     roster
	merged     mergedCache
	condition  condition
	// freeing lets one call at a time look for memory to free.
	freeing chore
	// merges decides those of the whole cluster. It has no summary of its own.
	merges *state.Machine
	// small and large are the room for updates that are on their way to a partition.
	small, large *semaphore.Weighted

	// ctx ends with Close, which then waits for running.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// closing keeps spawn from adding to running once Close waits for it.
	closing sync.Mutex
}

// Open waits for NATS until the context ends, and sets the cluster up if this is its first node. Start must follow.
func Open(ctx context.Context, config Config) (*Node, error) {
	if config.PartitionCount < 0 || config.PartitionCount > maxPartitions || config.Replicas < 0 || config.Replicas > 5 {
		return nil, fmt.Errorf("a cluster has 1 to %d partitions and 1 to 5 replicas", maxPartitions)
	}
	monitors, err := newMonitors(config.Server)
	if err != nil {
		return nil, err
	}
	account := &account{monitors: monitors, inFlight: semaphore.NewWeighted(sharedBytes)}
	n := &Node{config: config, account: account, partitions: map[uint32]*partition{}}
	if err := n.join(ctx); err != nil {
		account.disconnect()
		return nil, fmt.Errorf("join the cluster on JetStream: %w", err)
	}
	n.merged.held = map[string]*mergedObject{}
	n.roster.failedAt = map[string]time.Time{}
	n.merges = state.New(state.Config{MaxCells: int(account.settings.GetMaxCells()), MaxMemory: config.MaxMemory})
	n.small = semaphore.NewWeighted(maxLaneBytes)
	n.large = semaphore.NewWeighted(maxLaneBytes)
	n.ctx, n.stop = context.WithCancel(context.Background())
	count := int(account.settings.GetPartitions())
	numbers := config.Partitions
	for number := 0; config.Partitions == nil && number < count; number++ {
		numbers = append(numbers, number)
	}
	for _, number := range numbers {
		if number < 0 || number >= count {
			n.Close()
			return nil, fmt.Errorf("there is no partition %d; the cluster has 0 to %d", number, count-1)
		}
		n.partitions[uint32(number)] = newPartition(n, uint32(number))
	}
	config.Peers.Source = n
	config.Peers.Directory = n
	if n.peers, err = cluster.New(config.Peers); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Node) join(ctx context.Context) error {
	var (
		cause    error
		loggedAt time.Time
	)
	// Given a deadline, the client would wait that long for each answer that an election has lost.
	trying, cancel := withoutDeadline(ctx)
	defer cancel()
	for {
		err := n.open(trying, n.config)
		if err == nil {
			err = n.probe(trying)
		}
		if final := asRefusal(err); err == nil || final != nil {
			return final
		}
		if ctx.Err() == nil && !errors.Is(err, errOvertaken) {
			cause = err
			if time.Since(loggedAt) > remindEvery {
				loggedAt = time.Now()
				n.config.Logger.Warn("waiting for NATS", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return errors.Join(cause, ctx.Err())
		case <-time.After(retryAfter):
		}
	}
}

// Cluster returns the node's way to the others.
func (n *Node) Cluster() *cluster.Cluster { return n.peers }

// Start reads the node's partitions up to now, and goes on reading them.
func (n *Node) Start(ctx context.Context) {
	n.pollServers(ctx)
	_, _ = n.measureAccount(n.ctx) // keepRoom does so again.
	for _, p := range n.partitions {
		n.running.Go(p.follow)
	}
	n.running.Go(func() { n.every(n.config.Tuning.SweepEvery, "sweep", n.sweep) })
	n.running.Go(func() { n.every(n.config.Tuning.WatchEvery, "keep room", n.keepRoom) })
	n.running.Go(func() {
		for n.pause(n.config.Tuning.WatchEvery) {
			n.pollServers(n.ctx)
		}
	})
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for _, p := range n.partitions {
		_, err := p.current(ctx)
		for fault.ReasonOf(err) == fault.StorageFailed && ctx.Err() == nil && n.pause(retryAfter) {
			_, err = p.current(ctx)
		}
		if err != nil {
			n.config.Logger.Warn("a partition is not up to date", "partition", p.number, "error", err)
		}
	}
}

// Close leaves the roster and disconnects.
func (n *Node) Close() {
	n.closing.Lock()
	n.stop()
	n.closing.Unlock()
	n.running.Wait()
	n.disconnect()
	if n.peers != nil {
		n.peers.Close()
	}
}

// spawn runs a job that Close waits for, unless the node is closed.
func (n *Node) spawn(job func()) (spawned bool) {
	n.closing.Lock()
	defer n.closing.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.running.Go(job)
	return true
}

// every logs a job's failure when it first has one.
func (n *Node) every(interval time.Duration, name string, job func(context.Context) error) {
	for failing := false; n.pause(interval); {
		err := job(n.ctx)
		if err != nil && !failing && n.ctx.Err() == nil {
			n.config.Logger.Warn("a routine job failed, and will run again", "job", name, "error", err)
		}
		failing = err != nil
	}
}

// pause reports false if the node was closed meanwhile.
func (n *Node) pause(length time.Duration) bool {
	select {
	case <-n.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// MemoryBytes returns about how much memory the node's partitions take.
func (n *Node) MemoryBytes() (bytes int64) {
	for _, p := range n.partitions {
		bytes += p.progress().replica.MemoryBytes()
	}
	return bytes
}

// Sizes returns what each summary holds in the node's partitions.
func (n *Node) Sizes() map[string]model.Size {
	sizes := map[string]model.Size{}
	for _, p := range n.partitions {
		for _, s := range p.progress().replica.list() {
			sizes[s.Name] = sizes[s.Name].Plus(s.Size())
		}
	}
	return sizes
}

// checkMemory first frees what it can, if the budget is used up. The sweep reports any failure of that.
func (n *Node) checkMemory(ctx context.Context) error {
	if n.config.MaxMemory == 0 || n.MemoryBytes() <= n.config.MaxMemory {
		return nil
	}
	if err := n.freeing.run(ctx, n, func(ctx context.Context) { _ = n.tidy(ctx) }); err != nil {
		return err
	}
	return state.CheckMemory(n.MemoryBytes(), n.config.MaxMemory)
}
