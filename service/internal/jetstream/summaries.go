package jetstream

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const summaryPrefix = "summary"

// summaryKey replaces the dots of a name, which would split a key.
func summaryKey(name string) string { return summaryPrefix + "." + strings.ReplaceAll(name, ".", "=") }

// summary is what the cluster holds under a name, at one revision.
type summary struct {
	*storev1.SharedSummary
	name     string
	revision uint64
	// spec is nil if the name was never created, or has been deleted.
	spec *model.Spec
}

func (n *Node) lookUp(ctx context.Context, name string) (s summary, err error) {
	if err := model.CheckName(name); err != nil {
		return s, err
	}
	s = summary{SharedSummary: &storev1.SharedSummary{}, name: name}
	if s.revision, err = n.shared.get(ctx, summaryKey(name), s.SharedSummary); err == nil && s.GetSpec() != nil {
		s.spec, err = model.StoredSpec(s.GetSpec(), s.GetFormer())
	}
	return s, err
}

func (n *Node) find(ctx context.Context, name string) (summary, error) {
	s, err := n.lookUp(ctx, name)
	if err == nil && s.spec == nil {
		err = state.NotFound(name)
	}
	return s, err
}

// edit changes what is under a name, unless change reports false. If another node is faster, change
// is called again on what that one wrote.
func (n *Node) edit(ctx context.Context, name string, change func(*summary) (bool, error)) (summary, error) {
	for {
		s, err := n.lookUp(ctx, name)
		if err != nil {
			return s, err
		}
		if changed, err := change(&s); !changed || err != nil {
			return s, err
		}
		store := func() error { return n.shared.replace(ctx, summaryKey(name), s.SharedSummary, s.revision) }
		if err := n.withLastRoom(ctx, store); !errors.Is(err, errOvertaken) {
			return s, err
		}
	}
}

// createIfMissing gives the summary a higher id than any that its name has had.
func (s *summary) createIfMissing(spec *model.Spec) (created bool) {
	if s.spec != nil {
		return false
	}
	s.Id = (s.GetId()>>32+1)<<32 | uint64(rand.Uint32())
	s.Spec = spec.Proto()
	s.spec = spec
	return true
}

// outdates reports whether the summary of this name with an id has been deleted.
func (s summary) outdates(id uint64) bool {
	return s.GetDeletedUnixMs() != 0 && (s.GetId() > id || (s.GetId() == id && s.spec == nil))
}

// Create makes an empty summary, unless there is one of that name and spec already.
func (n *Node) Create(ctx context.Context, name string, spec *model.Spec) (*summaryv1.Summary, bool, error) {
	var created bool
	s, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		created = s.createIfMissing(spec)
		return created, nil
	})
	if err != nil {
		return nil, false, err
	}
	if created {
		return s.spec.Describe(name, nil, 0, nil), true, nil
	}
	if err := state.CheckSame(name, s.spec, spec); err != nil {
		return nil, false, err
	}
	description, _, err := n.Describe(ctx, name, false)
	return description, false, err
}

// Describe returns a summary's figures and origins, always over all nodes. Those of its partitions are its own.
// A caller that asks for the cluster reads the coverage, and so gets what there is while a partition has no reader.
func (n *Node) Describe(ctx context.Context, name string, wholeCluster bool) (*summaryv1.Summary, cluster.Coverage, error) {
	s, err := n.find(ctx, name)
	if err != nil {
		return nil, cluster.Coverage{}, err
	}
	return n.peers.Describe(ctx, name, wholeCluster, n.ownOrigins(s))
}

// writers returns a function that finds the partition that writes an origin, or once did.
func (n *Node) writers(s summary) func(model.Origin) (partition uint32, found bool) {
	byStem := map[[originStemBytes]byte]uint32{}
	for number := range n.PartitionCount() {
		first := n.originOf(s.GetId(), number)
		byStem[[originStemBytes]byte(first[:])] = number
	}
	return func(origin model.Origin) (uint32, bool) {
		number, found := byStem[[originStemBytes]byte(origin[:])]
		return number, found
	}
}

func (n *Node) ownOrigins(s summary) func(model.Origin) bool {
	writer := n.writers(s)
	return func(origin model.Origin) bool {
		_, found := writer(origin)
		return found
	}
}

// record returns one with no updates.
func (s summary) record() *storev1.PartitionRecord {
	return &storev1.PartitionRecord{Name: s.name, Summary: s.GetId(), Spec: s.GetSpec(), Former: s.GetFormer()}
}

// Alter changes a summary's retention, rollups or rule. Reads go by it at once, and each partition from its next record on.
func (n *Node) Alter(ctx context.Context, request *summaryv1.AlterSummaryRequest) (*summaryv1.AlterSummaryResponse, error) {
	var alteration state.Alteration
	s, err := n.edit(ctx, request.GetName(), func(s *summary) (bool, error) {
		if s.spec == nil {
			return false, state.NotFound(s.name)
		}
		held, err := n.peers.Weigh(ctx, s.name)
		if err != nil {
			return false, err
		}
		held.Spec = s.spec
		held.Dropped = s.dropped()
		if alteration, err = state.PlanAlter(request, held, n.now().TrustedMs); err != nil || alteration.Spec == nil {
			return false, err
		}
		s.Spec = alteration.Spec.Proto()
		s.Former = alteration.Spec.Former()
		if alteration.Seals {
			err = state.CheckSeal(len(held.Parts) + int(n.PartitionCount()) - 1)
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	n.retryRoom()
	if alteration.Spec != nil {
		n.beginEpoch(ctx)
	}
	alteration.Response.Summary, _, err = n.Describe(ctx, s.name, false)
	return alteration.Response, err
}

// names returns those of the summaries and tombstones, in order.
func (n *Node) names(ctx context.Context) ([]string, error) {
	names, err := n.shared.keys(ctx, summaryPrefix)
	for i, key := range names {
		names[i] = strings.ReplaceAll(key, "=", ".")
	}
	slices.Sort(names)
	return names, err
}

// ListPage lists the cluster's summaries.
func (n *Node) ListPage(ctx context.Context, after string, size int, wholeCluster bool) (cluster.Page, error) {
	names, err := n.names(ctx)
	if err != nil {
		return cluster.Page{}, err
	}
	var least cluster.Coverage
	page, err := n.peers.PageOf(ctx, names, after, size, func(name string) (*summaryv1.Summary, error) {
		description, coverage, err := n.Describe(ctx, name, wholeCluster)
		if fault.ReasonOf(err) == fault.SummaryNotFound {
			return nil, nil // It is a tombstone.
		}
		if len(coverage.Unreachable) > len(least.Unreachable) {
			least = coverage
		}
		return description, err
	})
	if len(least.Unreachable) > 0 {
		page.Coverage = least
	}
	return page, err
}

// Answer answers a question from all partitions.
func (n *Node) Answer(ctx context.Context, question cluster.Question) (cluster.Cost, error) {
	return n.peers.Answer(ctx, question)
}

// Serialize sends the snapshot of all partitions.
func (n *Node) Serialize(ctx context.Context, name string, homes map[model.Home]bool, send func(chunk []byte) error) error {
	return n.peers.Serialize(ctx, name, homes, send)
}

// MergePeers refuses.
func (n *Node) MergePeers(context.Context, string, bool) (*summaryv1.MergePeersResponse, error) {
	return nil, fault.New(fault.InvalidRequest, "nodes on NATS share their summaries already, so there is nothing to merge from peers")
}

// Peers calls every node on the roster, and says which answer.
func (n *Node) Peers(ctx context.Context) *summaryv1.ListPeersResponse {
	return &summaryv1.ListPeersResponse{Peers: n.peers.Peers(ctx), PartitionCount: n.PartitionCount()}
}

// Delete leaves a tombstone in a summary's place. The other nodes free its cells at their next sweep.
func (n *Node) Delete(ctx context.Context, name string) error {
	var objects []string
	deleted, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		if s.spec == nil {
			return false, state.NotFound(name)
		}
		objects = objectsOf(s.SharedSummary)
		s.SharedSummary = &storev1.SharedSummary{Id: s.GetId(), DeletedUnixMs: n.now().NowMs}
		return true, nil
	})
	if err != nil {
		return err
	}
	n.discard(ctx, objects...)
	for _, p := range n.partitions {
		p.drop(name, deleted.GetId())
	}
	n.retryRoom()
	n.beginEpoch(ctx)
	return nil
}
