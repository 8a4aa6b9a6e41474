package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// ThisNode is what a node calls itself, in place of an address.
const ThisNode = "this node"

// Directory takes the place of fixed peers where summaries are split into partitions.
type Directory interface {
	// Addresses returns the other nodes.
	Addresses(ctx context.Context) ([]string, error)
	// Shares divides the reading of a summary among the nodes that have not failed. It also returns
	// the partitions that none of those reads.
	Shares(ctx context.Context, name string, failed []string) (shares map[string]*peerv1.Share, unread []uint32, err error)
}

// readShares is read for a partitioned summary. When a node fails, its partitions go to others.
func (c *Cluster) readShares(ctx context.Context, pin *peerv1.Pin, allowPartial bool, use func(*read) error) (Cost, error) {
	var failures []*failure
	for {
		shares, unread, err := c.config.Directory.Shares(ctx, pin.GetName(), peerNames(failures))
		if err != nil {
			return Cost{}, err
		}
		if len(shares) == 0 || (len(unread) > 0 && !allowPartial) {
			return Cost{}, noReader(unread, failures)
		}
		members, err := c.membersFor(shares)
		if err != nil {
			return Cost{}, err
		}
		r, failed, err := c.attempt(ctx, members, pin, false, new([]*failure), use)
		if ctx.Err() != nil {
			return Cost{}, ctx.Err()
		}
		if len(failed) == 0 {
			cost := r.cost(nil)
			cost.Unreachable = partitionNames(unread)
			return cost, err
		}
		failures = append(failures, failed...)
	}
}

func (c *Cluster) membersFor(shares map[string]*peerv1.Share) (members []member, err error) {
	for name, share := range shares {
		m := member{conn: c.config.Self, share: share}
		if name != ThisNode {
			m.address = name
			if m.conn, err = c.connect(name); err != nil {
				return nil, err
			}
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.address, b.address) })
	return members, nil
}

func partitionNames(partitions []uint32) (names []string) {
	for _, partition := range partitions {
		names = append(names, fmt.Sprint("partition ", partition))
	}
	return names
}

func noReader(unread []uint32, failures []*failure) error {
	reason, texts := fault.PeerUnreachable, []string{"no live node reads " + strings.Join(partitionNames(unread), ", ")}
	for _, f := range failures {
		if texts = append(texts, f.Error()); status.Code(f.cause) == codes.DataLoss {
			reason = fault.DataLoss
		}
	}
	return fault.New(reason, "%s; start a reader, or allow a partial answer (--allow-partial)", strings.Join(texts, "; "))
}
