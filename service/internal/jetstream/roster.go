package jetstream

import (
	"context"
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
)

const (
	rosterPrefix = "node"
	// rosterKeptFor is how long JetStream keeps the entry of a node that has stopped renewing it.
	rosterKeptFor = time.Minute
	// rosterFreshFor is how long a node goes by its copy, unless that leaves a partition unread.
	rosterFreshFor = 10 * time.Second
	// shunnedFor is how long a node that has failed is asked only if there is no other.
	shunnedFor = 30 * time.Second
)

// roster is what a node knows of the others.
type roster struct {
	// address is this node's, once it has announced itself.
	address atomic.Pointer[string]

	lock sync.Mutex
	// readers has the partitions of each other node. It is replaced, never changed.
	readers  map[string][]uint32
	readAt   time.Time
	failedAt map[string]time.Time
}

func rosterKey(address string) string {
	return rosterPrefix + "." + base64.RawURLEncoding.EncodeToString([]byte(address))
}

func (n *Node) ownPartitions() []uint32 { return slices.Sorted(maps.Keys(n.partitions)) }

// Announce puts the node on the roster, and keeps it there until Close. It returns after the first try.
// Only its first call counts.
func (n *Node) Announce(address string) error {
	entry, err := proto.Marshal(&storev1.RosterEntry{Address: address, Partitions: n.ownPartitions()})
	if err != nil {
		return err
	}
	tried := make(chan struct{})
	stay := func() { n.stayOnRoster(rosterKey(address), entry, sync.OnceFunc(func() { close(tried) })) }
	if n.roster.address.CompareAndSwap(nil, &address) && n.spawn(stay) {
		<-tried
	}
	return nil
}

func (n *Node) stayOnRoster(key string, entry []byte, tried func()) {
	for wait, failing := time.Duration(0), false; n.pause(wait); tried() {
		_, err := n.nodes.kv.Put(n.ctx, key, entry)
		if err != nil && !failing && n.ctx.Err() == nil {
			n.config.Logger.Warn("the node cannot enter itself on the roster just now", "error", err)
		}
		wait = rosterKeptFor / 6
		failing = err != nil
		if failing {
			wait = retryAfter
		}
	}
	tried()
	_ = n.nodes.kv.Delete(context.Background(), key) // Else it expires.
}

// others returns the partitions of each other node, as they were no longer ago than maxAge.
func (n *Node) others(ctx context.Context, maxAge time.Duration) (map[string][]uint32, error) {
	r := &n.roster
	r.lock.Lock()
	readers, age, self := r.readers, time.Since(r.readAt), r.address.Load()
	r.lock.Unlock()
	if age < maxAge {
		return readers, nil
	}
	fresh, err := n.readRoster(ctx, self)
	if err != nil && maxAge == 0 {
		return nil, err
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.readAt = time.Now()
	// An old copy will do while the roster has no leader: a node refuses a partition that it does not read.
	if err == nil {
		r.readers = fresh
	}
	return r.readers, nil
}

func (n *Node) readRoster(ctx context.Context, self *string) (map[string][]uint32, error) {
	keys, err := n.nodes.keys(ctx, rosterPrefix)
	if err != nil {
		return nil, err
	}
	readers := map[string][]uint32{}
	for _, key := range keys {
		var entry storev1.RosterEntry
		if revision, err := n.nodes.get(ctx, rosterPrefix+"."+key, &entry); err != nil {
			return nil, err
		} else if revision != 0 && (self == nil || entry.GetAddress() != *self) {
			readers[entry.GetAddress()] = entry.GetPartitions()
		}
	}
	n.peers.KeepOnly(slices.Collect(maps.Keys(readers)))
	return readers, nil
}

// Addresses returns the other nodes on the roster.
func (n *Node) Addresses(ctx context.Context) ([]string, error) {
	readers, err := n.others(ctx, 0)
	return slices.Sorted(maps.Keys(readers)), err
}

// PartitionCount returns how many partitions the cluster has.
func (n *Node) PartitionCount() uint32 { return n.settings.GetPartitions() }

// shun notes nodes that have just failed, and returns all that have of late.
func (r *roster) shun(failed ...string) map[string]time.Time {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, name := range failed {
		r.failedAt[name] = time.Now()
	}
	maps.DeleteFunc(r.failedAt, func(_ string, at time.Time) bool { return time.Since(at) > shunnedFor })
	return maps.Clone(r.failedAt)
}

// assign gives each wanted partition to one reader that has not failed at it, this node if it can.
func (n *Node) assign(ctx context.Context, wanted []uint32, failed cluster.Failed) (shares map[string][]uint32, unread []uint32, err error) {
	shunned := n.roster.shun(slices.Collect(maps.Keys(failed))...)
	if _, doubted := shunned[cluster.ThisNode]; !doubted && !slices.ContainsFunc(wanted, func(number uint32) bool { return n.partitions[number] == nil }) {
		return map[string][]uint32{cluster.ThisNode: wanted}, nil, nil
	}
	for _, maxAge := range []time.Duration{rosterFreshFor, 0} {
		readers, err := n.others(ctx, maxAge)
		if err != nil {
			return nil, nil, err
		}
		names := slices.Collect(maps.Keys(readers))
		rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		names = append([]string{cluster.ThisNode}, names...)
		slices.SortStableFunc(names, func(a, b string) int { return shunned[a].Compare(shunned[b]) })
		shares = map[string][]uint32{}
		unread = nil
		for _, number := range wanted {
			reader := slices.IndexFunc(names, func(name string) bool {
				reads := slices.Contains(readers[name], number) || (name == cluster.ThisNode && n.partitions[number] != nil)
				return reads && !failed.At(name, number)
			})
			if reader < 0 {
				unread = append(unread, number)
			} else {
				shares[names[reader]] = append(shares[names[reader]], number)
			}
		}
		if len(unread) == 0 {
			break
		}
	}
	return shares, unread, nil
}
