package cluster

import (
	"context"
	"maps"
	"slices"
	"time"
)

// neighboursFreshFor is how long a node goes by its census when it names its peers to another.
const neighboursFreshFor = 5 * time.Second

// neighbours returns the id that each peer last answered with, by address.
func (c *Cluster) neighbours(ctx context.Context, asker string) map[string]string {
	if c.Alone() {
		return nil
	}
	maxAge := neighboursFreshFor
	if c.census.isNew(asker) {
		maxAge = 0 // It may have been restored at an address that had another id, and would take that for a stranger.
	}
	c.recount(ctx, maxAge)
	ids := maps.Clone(c.census.latest().nodeIDs)
	maps.DeleteFunc(ids, func(address, id string) bool { return address == ThisNode || id == "" })
	return ids
}

// maxAskers bounds the ids that a node remembers having named its peers to.
const maxAskers = 1024

// isNew reports whether a node asks for the first time.
func (c *census) isNew(asker string) bool {
	c.askersLock.Lock()
	defer c.askersLock.Unlock()
	if slices.Contains(c.askers, asker) {
		return false
	}
	c.askers = append(c.askers[max(len(c.askers)+1-maxAskers, 0):], asker)
	return true
}

// strangers returns the peers of peers that are no peers of this node. A read cannot dial them, and
// must not pass for whole without their rows.
func strangers(holders []*holder, nodeIDs map[string]string) (missing []*failure) {
	known := slices.Collect(maps.Values(nodeIDs))
	for _, h := range holders {
		for _, address := range slices.Sorted(maps.Keys(h.neighbours)) {
			id := h.neighbours[address]
			// An address that this node has too may have had another id when the peer last called it.
			if _, listed := nodeIDs[address]; !listed && !slices.Contains(known, id) {
				missing = append(missing, &failure{address, strangerError{knownTo: h.name()}})
				known = append(known, id)
			}
		}
	}
	return missing
}

type strangerError struct{ knownTo string }

func (e strangerError) Error() string {
	return "is a peer of " + e.knownTo + " but not of this node, which needs it as a --peer too"
}
