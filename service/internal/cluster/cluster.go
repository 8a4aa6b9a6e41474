// Package cluster reads a summary across nodes. A coordinator pins a view on each, gives every stretch
// of every origin to one holder of its newest copy, and builds one view from their cells.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	maxReplyBytes = 256 << 20
	// reconnectWait is how long a call waits for a peer that was down when it was last tried.
	reconnectWait = 300 * time.Millisecond
)

// Config says who the peers are. They are the only addresses that a node ever dials.
type Config struct {
	NodeID string
	Source Source
	Clock  *clock.Clock
	// Accept can refuse what a peer sends, by its size.
	Accept func(*model.Spec, model.Size) error

	Peers []string
	// DNS is a NAME:PORT that stands for all its addresses.
	DNS    string
	Lookup func(ctx context.Context, name string) ([]string, error)
	// Size is how many different nodes must answer, this one included. 0 means any number.
	Size int
	// Directory, if set, takes the place of Peers, DNS and Size.
	Directory   Directory
	DialOptions []grpc.DialOption
}

// Cluster is the coordinator of one node. Its methods may be called concurrently.
type Cluster struct {
	config Config
	server *Server
	census census

	lock  sync.Mutex
	conns map[string]*grpc.ClientConn
}

// member is a way to a node. This node has no address and no connection.
type member struct {
	address string
	conn    *grpc.ClientConn
	// share is what it is to read of a partitioned summary.
	share *peerv1.Share
	// identity is set once it has answered.
	identity
}

func (m member) name() string {
	if m.address == "" {
		return ThisNode
	}
	return m.address
}

// New checks the peers' addresses. It dials none until it is used.
func New(config Config) (*Cluster, error) {
	addresses := config.Peers
	if config.DNS != "" {
		addresses = append(slices.Clone(addresses), config.DNS)
	}
	for _, address := range addresses {
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
			return nil, fmt.Errorf("peer %q is not of the form HOST:PORT", address)
		}
	}
	if config.Size < 0 || (config.DNS != "" && config.Size == 0) {
		return nil, errors.New("peers from DNS need the cluster's size, since a dead peer can vanish from DNS")
	}
	c := &Cluster{config: config, conns: map[string]*grpc.ClientConn{}}
	c.server = &Server{identity: identity{config.NodeID, rand.Uint64()}, source: config.Source, neighbours: c.neighbours, idleFor: pinIdleFor}
	return c, nil
}

// Server serves the node's data to other coordinators.
func (c *Cluster) Server() *Server { return c.server }

// Close closes the connections to the peers.
func (c *Cluster) Close() { c.KeepOnly(nil) }

// Alone reports whether the node has no peers, and so holds every answer itself.
func (c *Cluster) Alone() bool {
	return c.config.Directory == nil && len(c.config.Peers) == 0 && c.config.DNS == "" && c.config.Size <= 1
}

// members returns this node, then each peer. A failed lookup is a failure of the DNS name.
func (c *Cluster) members(ctx context.Context) ([]member, []*failure) {
	addresses, err := c.addresses(ctx)
	var failures []*failure
	if err != nil {
		failures = append(failures, &failure{cmp.Or(c.config.DNS, "(the roster)"), err})
	} else {
		c.KeepOnly(addresses)
	}
	members, skipped := []member{{}}, transport.SkippedPeers(ctx)
	for _, address := range addresses {
		if slices.ContainsFunc(members, func(m member) bool { return m.address == address }) {
			continue
		}
		if slices.Contains(skipped, address) {
			failures = append(failures, &failure{address, errSkipped})
		} else if conn, err := c.connect(address); err != nil {
			failures = append(failures, &failure{address, err})
		} else {
			members = append(members, member{address: address, conn: conn})
		}
	}
	return members, failures
}

func (c *Cluster) addresses(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience(ctx))
	defer cancel()
	if c.config.Directory != nil {
		return c.config.Directory.Addresses(ctx)
	}
	addresses := slices.Clone(c.config.Peers)
	if c.config.DNS == "" {
		return addresses, nil
	}
	name, port, _ := net.SplitHostPort(c.config.DNS)
	hosts, err := c.config.Lookup(ctx, name)
	for _, host := range slices.Sorted(slices.Values(hosts)) {
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	return addresses, err
}

func (c *Cluster) connect(address string) (*grpc.ClientConn, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if conn := c.conns[address]; conn != nil {
		return conn, nil
	}
	quick := backoff.DefaultConfig
	quick.BaseDelay, quick.MaxDelay = 100*time.Millisecond, 2*time.Second
	conn, err := grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		StateProtocol(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: quick, MinConnectTimeout: maxPatience}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
	}, c.config.DialOptions...)...)
	if err == nil {
		c.conns[address] = conn
	}
	return conn, err
}

// KeepOnly closes the connections to all other addresses.
func (c *Cluster) KeepOnly(addresses []string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.conns, func(address string, conn *grpc.ClientConn) bool {
		if slices.Contains(addresses, address) {
			return false
		}
		_ = conn.Close() // It fails only when called twice.
		return true
	})
}

// wake tries a failed connection again at once, so that a peer that is back is not reported down.
func (m member) wake(ctx context.Context) {
	if m.conn.GetState() != connectivity.TransientFailure {
		return
	}
	m.conn.ResetConnectBackoff()
	ctx, cancel := context.WithTimeout(ctx, reconnectWait)
	defer cancel()
	m.conn.WaitForStateChange(ctx, connectivity.TransientFailure)
}

// Reach returns a connection to an address of the Directory's, and whether it is up.
func (c *Cluster) Reach(ctx context.Context, address string) (*grpc.ClientConn, bool) {
	conn, err := c.connect(address)
	if err != nil {
		return nil, false
	}
	member{conn: conn}.wake(ctx)
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	for state := conn.GetState(); state != connectivity.Ready; state = conn.GetState() {
		if conn.Connect(); state == connectivity.TransientFailure || !conn.WaitForStateChange(ctx, state) {
			return nil, false
		}
	}
	return conn, true
}
