package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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
	Shares(ctx context.Context, name string, failed Failed) (shares map[string]*peerv1.Share, unread []uint32, err error)
}

// Failed has the partitions that each node could not read. Nil stands for all that it was given.
type Failed map[string][]uint32

// Wholly reports whether a node is not to be asked for anything.
func (f Failed) Wholly(node string) bool {
	partitions, found := f[node]
	return found && partitions == nil
}

// At reports whether a node is not to be asked for a partition.
func (f Failed) At(node string, partition uint32) bool {
	return f.Wholly(node) || slices.Contains(f[node], partition)
}

// partitionsKey is in the metadata of an error that concerns only some partitions of a share.
const partitionsKey = "partitions"

// PartitionErrors joins the errors of a share's partitions, so that a coordinator can still ask the
// node for the others.
func PartitionErrors(partitions []uint32, errs []error) error {
	var (
		shown   error
		numbers []string
	)
	for i, err := range errs {
		if err == nil {
			continue
		}
		if numbers = append(numbers, fmt.Sprint(partitions[i])); shown == nil || fault.ReasonOf(err) == fault.DataLoss {
			shown = err
		}
	}
	if shown == nil {
		return nil
	}
	joined := fault.New(cmp.Or(fault.ReasonOf(shown), fault.PeerUnreachable), "%w", shown)
	joined.Metadata = map[string]string{partitionsKey: strings.Join(numbers, ",")}
	return joined
}

// partitions returns those of a share that a failure is confined to, or nil.
func (f *failure) partitions(share *peerv1.Share) (named []uint32) {
	numbers := strings.Split(f.info().GetMetadata()[partitionsKey], ",")
	for _, partition := range share.GetPartitions() {
		if slices.Contains(numbers, fmt.Sprint(partition)) {
			named = append(named, partition)
		}
	}
	return named
}

// ReplyWithin is how long a node may wait for its data and still tell a coordinator why it has none.
func ReplyWithin(ctx context.Context) time.Duration { return patience(ctx) * 2 / 3 }

// readShares is read for a partitioned summary. When a node fails, its partitions go to others.
func (c *Cluster) readShares(ctx context.Context, pin *peerv1.Pin, allowPartial bool, use func(*read) error) (Cost, error) {
	var failures []*failure
	for excluded := (Failed{}); ; {
		shares, unread, err := c.config.Directory.Shares(ctx, pin.GetName(), excluded)
		if err != nil {
			return Cost{}, err
		}
		if len(unread) > 0 && (!allowPartial || !readsAny(shares)) {
			return Cost{}, noReader(unread, failures, pin.GetQuestion() != nil && readsAny(shares))
		}
		members, err := c.membersFor(shares)
		if err != nil {
			return Cost{}, err
		}
		r, failed, err := c.attempt(ctx, members, pin, false, nil, use)
		if ctx.Err() != nil {
			return Cost{}, ctx.Err()
		}
		if len(failed) == 0 {
			cost := r.cost()
			cost.Coverage = c.shareCoverage(ctx, cost.Covered, unread)
			return cost, err
		}
		for _, f := range failed {
			if named := f.partitions(shares[f.peer]); named != nil {
				excluded[f.peer] = append(excluded[f.peer], named...)
			} else {
				excluded[f.peer] = nil
			}
		}
		failures = append(failures, failed...)
	}
}

// shareCoverage counts every node as covered if every partition was read, whoever read it. A
// partition with no reader stands for a node that is missing.
func (c *Cluster) shareCoverage(ctx context.Context, readers uint32, unread []uint32) Coverage {
	whole := c.Here(ctx)
	if len(unread) == 0 {
		return whole
	}
	return Coverage{Unreachable: partitionNames(unread), Covered: readers, Known: max(whole.Known, readers+1)}
}

func readsAny(shares map[string]*peerv1.Share) bool {
	for _, share := range shares {
		if len(share.GetPartitions()) > 0 {
			return true
		}
	}
	return false
}

func (c *Cluster) membersFor(shares map[string]*peerv1.Share) (members []member, err error) {
	for name, share := range shares {
		m := member{share: share}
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

func noReader(unread []uint32, failures []*failure, partialWouldDo bool) error {
	reason, texts := fault.PeerUnreachable, []string{"no live node reads " + strings.Join(partitionNames(unread), ", ")}
	for _, f := range failures {
		if texts = append(texts, f.peer+": "+f.reason()); f.info().GetReason() == string(fault.DataLoss) {
			reason = fault.DataLoss
		}
	}
	wayOut := "start a reader, or try again"
	if partialWouldDo {
		wayOut += "; --allow-partial answers from the other partitions"
	}
	return fault.New(reason, "%s; %s", strings.Join(texts, "; "), wayOut)
}
