package jetstream

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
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
		s.spec, err = model.NewSpec(s.GetSpec())
	}
	return s, err
}

func (n *Node) find(ctx context.Context, name string) (summary, error) {
	s, err := n.lookUp(ctx, name)
	if err == nil && s.spec == nil {
		err = catalog.NotFound(name)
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
		if err := n.shared.replace(ctx, summaryKey(name), s.SharedSummary, s.revision); !errors.Is(err, errOvertaken) {
			return s, err
		}
	}
}

// createIfMissing gives the summary a higher id than any that its name has had.
func (s *summary) createIfMissing(spec *model.Spec) (created bool) {
	if s.spec != nil {
		return false
	}
	s.Id, s.Spec, s.spec = (s.GetId()>>32+1)<<32|uint64(rand.Uint32()), spec.Proto(), spec
	return true
}

func (n *Node) findOrCreate(ctx context.Context, name string, spec *model.Spec) (s summary, created bool, err error) {
	s, err = n.edit(ctx, name, func(s *summary) (bool, error) {
		created = s.createIfMissing(spec)
		return created, nil
	})
	return s, created, err
}

// Create makes an empty summary, unless there is one of that name and spec already.
func (n *Node) Create(ctx context.Context, name string, spec *model.Spec) (*summaryv1.Summary, bool, error) {
	s, created, err := n.findOrCreate(ctx, name, spec)
	if err != nil {
		return nil, false, err
	}
	if created {
		return s.describeEmpty(), true, nil
	}
	if err := catalog.CheckSame(name, s.spec, spec); err != nil {
		return nil, false, err
	}
	description, err := n.Describe(ctx, name)
	return description, false, err
}

func (s summary) describeEmpty() *summaryv1.Summary {
	description := s.spec.Describe(model.Size{}, model.Span{})
	description.Name = s.name
	return description
}

// Describe returns a summary's figures and origins. Those of its partitions are its own.
func (n *Node) Describe(ctx context.Context, name string) (*summaryv1.Summary, error) {
	s, err := n.find(ctx, name)
	if err != nil {
		return nil, err
	}
	description, err := n.peers.Describe(ctx, name)
	own := n.ownOrigins(s)
	for _, origin := range description.GetOrigins() {
		origin.Own = own[origin.GetId()]
	}
	return description, err
}

func (n *Node) ownOrigins(s summary) map[string]bool {
	own := map[string]bool{}
	for number := range n.PartitionCount() {
		own[n.originOf(s.GetId(), number).String()] = true
	}
	return own
}

// Names returns, in order, the names that have a summary or a tombstone.
func (n *Node) Names(ctx context.Context) ([]string, error) {
	names, err := n.shared.keys(ctx, summaryPrefix)
	for i, key := range names {
		names[i] = strings.ReplaceAll(key, "=", ".")
	}
	slices.Sort(names)
	return names, err
}

// Entry is Describe for a list: it returns nil if the name has no summary.
func (n *Node) Entry(ctx context.Context, name string) (*summaryv1.Summary, error) {
	description, err := n.Describe(ctx, name)
	if fault.ReasonOf(err) == fault.SummaryNotFound {
		return nil, nil
	}
	return description, err
}

// Whole returns all cells of a summary.
func (n *Node) Whole(ctx context.Context, name string) (*model.View, error) {
	return n.peers.Whole(ctx, name)
}

// Delete leaves a tombstone in a summary's place. Sweeps free its cells in the partitions.
func (n *Node) Delete(ctx context.Context, name string) error {
	var objects []string
	_, err := n.edit(ctx, name, func(s *summary) (bool, error) {
		if s.spec == nil {
			return false, catalog.NotFound(name)
		}
		objects = objectsOf(s.SharedSummary)
		s.SharedSummary = &storev1.SharedSummary{Id: s.GetId(), DeletedUnixMs: time.Now().UnixMilli()}
		return true, nil
	})
	if err == nil {
		n.discard(ctx, objects...)
	}
	return err
}
