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

	"golang.org/x/sync/semaphore"

	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// startLimit is how long Start waits for the partitions to be read. After that they catch up while
// the node serves.
const startLimit = time.Minute

// Config says which JetStream cluster a node uses, and what it does there.
type Config struct {
	Server Server
	// Peers says how to reach the other nodes. Open sets its Source and Directory.
	Peers cluster.Config
	// PartitionCount, Replicas and MaxCells are fixed by the first node. 0 takes the cluster's.
	PartitionCount, Replicas, MaxCells int
	DefaultMaxCells                    int
	// Partitions are those that the node reads. Nil means all.
	Partitions []int
	// MaxMemory, unless 0, stops this node from publishing once its partitions take that many bytes.
	MaxMemory int64
	Logger    *slog.Logger
	Tuning    Tuning
}

// Tuning holds what tests shorten.
type Tuning struct {
	// CheckpointBytes is the least that a stream grows between checkpoints.
	CheckpointBytes int
	// SweepEvery is how often what deleted summaries left is freed, and how long it is kept at least.
	SweepEvery time.Duration
	// AbandonedAfter is how long an object may be stored before a key points to it.
	AbandonedAfter time.Duration
}

// DefaultTuning is for all but tests.
var DefaultTuning = Tuning{CheckpointBytes: 8 << 20, SweepEvery: time.Minute, AbandonedAfter: 2 * transferLimit}

// Node is one summaryd's part in the cluster. Its methods may be called concurrently.
type Node struct {
	config Config
	*account
	peers      *cluster.Cluster
	partitions map[uint32]*partition
	roster     roster
	merged     mergedCache
	// merges decides those of the whole cluster. It has no summary of its own.
	merges *state.Machine
	// small and large are the room for updates that are on their way to a partition.
	small, large *semaphore.Weighted

	// ctx ends with Close, which then waits for running.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	// closing keeps Announce from adding to running once Close waits for it.
	closing sync.Mutex
}

// Open connects, and sets the cluster up if this is its first node. Start must follow.
func Open(config Config) (*Node, error) {
	account, err := openAccount(config)
	if err != nil {
		return nil, err
	}
	n := &Node{config: config, account: account, partitions: map[uint32]*partition{}}
	n.merged.held, n.roster.failedAt = map[string]*mergedObject{}, map[string]time.Time{}
	n.merges = state.New(state.Config{MaxCells: int(account.settings.GetMaxCells()), MaxMemory: config.MaxMemory})
	n.small, n.large = semaphore.NewWeighted(maxLaneBytes), semaphore.NewWeighted(maxLaneBytes)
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
	config.Peers.Source, config.Peers.Directory = n, n
	if n.peers, err = cluster.New(config.Peers); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Cluster returns the node's way to the others.
func (n *Node) Cluster() *cluster.Cluster { return n.peers }

// Start reads the node's partitions up to now, and goes on reading them.
func (n *Node) Start() {
	for _, p := range n.partitions {
		n.running.Go(p.follow)
	}
	n.running.Go(func() { n.every(n.config.Tuning.SweepEvery, "sweep", n.sweep) })
	ctx, cancel := context.WithTimeout(n.ctx, startLimit)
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
	n.conn.Close()
	if n.peers != nil {
		n.peers.Close()
	}
}

func (n *Node) every(interval time.Duration, name string, job func(context.Context) error) {
	for n.pause(interval) {
		if err := job(n.ctx); err != nil && n.ctx.Err() == nil {
			n.config.Logger.Warn("a routine job failed, and will run again", "job", name, "error", err)
		}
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

func (n *Node) checkMemory() error {
	if n.config.MaxMemory == 0 {
		return nil
	}
	return state.CheckMemory(n.MemoryBytes(), n.config.MaxMemory)
}

// unavailable gives a reason to an error of the NATS client.
func unavailable(err error) error {
	if err == nil || fault.ReasonOf(err) != "" || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.New(fault.StorageFailed, "NATS does not answer (%w); try again, with the same request id or offset", err)
}
