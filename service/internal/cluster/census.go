package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	// censusPatience is how long a read that needs no peer waits to learn how many there are.
	censusPatience = 300 * time.Millisecond
	// rosterFreshFor is how long the number of a Directory's nodes is kept.
	rosterFreshFor = 2 * time.Second
)

// Coverage says how much of the cluster a reply covers. It is whole if Covered equals Known.
type Coverage struct {
	// Unreachable names the peers, or partitions, that a partial read left out.
	Unreachable    []string
	Covered, Known uint32
}

// identity says who answered at an address.
type identity struct {
	nodeID    string
	processID uint64
}

// checkNotClone refuses a node that has the id of another process. One process may well answer at
// several addresses. With a Directory, no rows belong to an id.
func (c *Cluster) checkNotClone(m member, others []member) error {
	for _, other := range others {
		if c.config.Directory == nil && other.nodeID == m.nodeID && other.processID != m.processID {
			return fault.New(fault.OriginDiverged, "two processes have one id, %s: %s and %s run on copies of one data directory; "+
				"start one of them on an empty directory or, to keep its rows, on one made with backup and restore",
				m.nodeID, other.name(), m.name())
		}
	}
	return nil
}

// tally is what a call to all nodes showed. Addresses alone do not say how many nodes there are, since
// a list may have one twice, or this one.
type tally struct {
	// nodeIDs has the id that each address last answered with, or "". It is never changed.
	nodeIDs map[string]string
	known   uint32
	takenAt time.Time
}

// census keeps the latest tally.
type census struct {
	// recounting lets one caller at a time call the nodes just to count them.
	recounting sync.Mutex
	tally      atomic.Pointer[tally]

	askersLock sync.Mutex
	askers     []string
}

func (c *census) latest() *tally { return cmp.Or(c.tally.Load(), &tally{}) }

// count takes the census from a call to all nodes. It returns one more failure if nodes are missing
// beyond those that failed.
func (c *Cluster) count(answered []member, failures []*failure) (_ *tally, covered uint32, missing []*failure) {
	before := c.census.latest()
	nodeIDs := map[string]string{}
	up, down := map[identity]bool{}, map[string]bool{}
	for _, m := range answered {
		nodeIDs[m.name()] = m.nodeID
		up[m.identity] = true
	}
	for _, f := range failures {
		nodeIDs[f.peer] = before.nodeIDs[f.peer]
		down[cmp.Or(nodeIDs[f.peer], f.peer)] = true
	}
	found := len(up) + len(down)
	if found < c.config.Size {
		cause := fmt.Errorf("only %d of the cluster's %d nodes were found", found, c.config.Size)
		missing = append(missing, &failure{cmp.Or(c.config.DNS, "(not listed)"), cause})
	}
	taken := &tally{nodeIDs: nodeIDs, known: uint32(max(found, c.config.Size)), takenAt: time.Now()}
	// A read of partitions calls only some nodes.
	if c.config.Directory == nil {
		c.census.tally.Store(taken)
	}
	return taken, uint32(len(up)), missing
}

// recount takes the census unless there is one younger than maxAge. With a Directory it keeps the
// last number if the roster cannot be read: no answer should fail for that.
func (c *Cluster) recount(ctx context.Context, maxAge time.Duration) {
	fresh := func() bool {
		latest := c.census.tally.Load()
		return latest != nil && time.Since(latest.takenAt) < maxAge
	}
	if fresh() {
		return
	}
	c.census.recounting.Lock()
	defer c.census.recounting.Unlock()
	if fresh() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), censusPatience)
	defer cancel()
	if c.config.Directory == nil {
		c.Peers(ctx)
		return
	}
	known := max(c.census.latest().known, 1)
	if others, err := c.config.Directory.Addresses(ctx); err == nil {
		known = uint32(len(others)) + 1
	}
	c.census.tally.Store(&tally{known: known, takenAt: time.Now()})
}

// Here returns the coverage of a reply from this node's backend: one node or, with a Directory, all.
// It calls fixed peers only if nothing has yet.
func (c *Cluster) Here(ctx context.Context) Coverage {
	switch {
	case c.Alone():
		return Coverage{Covered: 1, Known: 1}
	case c.config.Directory != nil:
		c.recount(ctx, rosterFreshFor)
		known := c.census.latest().known
		return Coverage{Covered: known, Known: known}
	default:
		c.recount(ctx, math.MaxInt64)
		return Coverage{Covered: 1, Known: c.census.latest().known}
	}
}
