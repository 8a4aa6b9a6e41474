package cluster

import (
	"context"
	"maps"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// listing is what the nodes that answered hold under some names.
type listing struct {
	// copies has each name's copies, this node's first.
	copies map[string][]listedCopy
	// more means that a node has names beyond its page.
	more     bool
	coverage Coverage
	missing  []*failure
	cluster  *Cluster
}

// listedCopy is one node's copy of a summary.
type listedCopy struct {
	member
	*peerv1.ListedSummary
}

// Page is some summaries, without their origins.
type Page struct {
	Summaries []*summaryv1.Summary
	// Next is the last name, unless there are no more. So no change makes a list skip a summary.
	Next string
	Coverage
}

// PageOf returns the page after a name of one backend's sorted names. Entry gives nil for one with no summary.
func (c *Cluster) PageOf(ctx context.Context, names []string, after string, size int, entry func(string) (*summaryv1.Summary, error)) (Page, error) {
	page := Page{Coverage: c.Here(ctx)}
	for _, name := range namesAfter(names, after) {
		if len(page.Summaries) == size {
			page.Next = page.Summaries[size-1].GetName()
			break
		}
		summary, err := entry(name)
		if err != nil {
			return Page{}, err
		}
		if summary != nil {
			summary.Origins = nil
			page.Summaries = append(page.Summaries, summary)
		}
	}
	return page, nil
}

// describeListed describes a summary over the fixed peers that answer, each origin once.
func (c *Cluster) describeListed(ctx context.Context, name string) (*summaryv1.Summary, Coverage, error) {
	if err := model.CheckName(name); err != nil {
		return nil, Coverage{}, err
	}
	l, err := c.list(ctx, &peerv1.List{Name: name, Limit: 1})
	if err != nil {
		return nil, Coverage{}, err
	}
	summary, err := l.describe(ctx, name)
	return summary, l.coverage, err
}

// listAll returns the page of summaries after a name, over the fixed peers that answer. It takes one
// round: each of the cluster's first names is among the first of any node that has it.
func (c *Cluster) listAll(ctx context.Context, after string, size int) (Page, error) {
	l, err := c.list(ctx, &peerv1.List{After: after, Limit: uint32(size)})
	if err != nil {
		return Page{}, err
	}
	names, next := l.page(size)
	page := Page{Next: next, Coverage: l.coverage}
	for _, name := range names {
		page.Summaries = append(page.Summaries, l.entry(ctx, name))
	}
	return page, nil
}

// page returns the first names, and the last of them unless there are no more.
func (l *listing) page(size int) (names []string, next string) {
	names = slices.Sorted(maps.Keys(l.copies))
	if len(names) > size || (l.more && len(names) == size) {
		return names[:size], names[size-1]
	}
	return names, ""
}

func (c *Cluster) list(ctx context.Context, request *peerv1.List) (*listing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This ends the streams.
	members, failures := c.members(ctx)
	replies := make([]*peerv1.Listed, len(members))
	r, err := c.begin(ctx, members, failures, true, func(i int, h *holder) (err error) {
		replies[i], err = h.list(request)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(r.holders) == 0 {
		return nil, fault.New(fault.PeerUnreachable, "no node answered: %w", r.missing[0])
	}
	l := &listing{copies: map[string][]listedCopy{}, coverage: r.coverage, missing: r.missing, cluster: c}
	for i, reply := range replies {
		l.more = l.more || reply.GetMore()
		for _, summary := range reply.GetSummaries() {
			l.copies[summary.GetName()] = append(l.copies[summary.GetName()], listedCopy{members[i], summary})
		}
	}
	return l, ctx.Err()
}

func (h *holder) list(request *peerv1.List) (*peerv1.Listed, error) {
	response, err := h.open(&peerv1.ReadRequest{Step: &peerv1.ReadRequest_List{List: request}})
	if err != nil {
		return nil, err
	}
	listed := response.GetListed()
	if listed == nil {
		return nil, errOutOfTurn
	}
	return listed, nil
}

// entry is describe for a list, which one summary must not fail.
func (l *listing) entry(ctx context.Context, name string) *summaryv1.Summary {
	summary, err := l.describe(ctx, name)
	switch {
	case fault.ReasonOf(err) == fault.DataLoss:
		return &summaryv1.Summary{Name: name, Damage: err.Error()}
	case err != nil:
		return &summaryv1.Summary{Name: name, Conflict: err.Error()}
	}
	summary.Origins = nil
	return summary
}

// describe counts a summary's copies as a query would, and refuses what a query would.
func (l *listing) describe(ctx context.Context, name string) (*summaryv1.Summary, error) {
	r := &read{coverage: l.coverage}
	var own string
	for _, listed := range l.copies[name] {
		if listed.GetDamage() != "" {
			return nil, fault.New(fault.DataLoss, "summary %s is damaged on %s: %s", name, listed.name(), listed.GetDamage())
		}
		h := &holder{member: listed.member}
		if err := h.readFigures(listed.GetHeld()); err != nil {
			return nil, fault.New(fault.SpecMismatch, "this node cannot read what %s says of %s: %w", listed.name(), name, err)
		}
		if listed.address == "" {
			own = listed.GetOwnOrigin()
		}
		r.holders = append(r.holders, h)
	}
	if err := r.agreeOnSpec(name); err != nil {
		return nil, err
	}
	if err := r.gather(); err != nil {
		return nil, err
	}
	isOwn := func(origin model.Origin) bool { return origin.String() == own }
	if len(r.contested(false))+len(r.unappliedMarks()) > 0 {
		summary, _, err := l.cluster.Describe(ctx, name, true, isOwn) // The nodes' figures alone do not add up.
		return summary, err
	}
	if err := l.cluster.checkOverlap(ctx, r, name); err != nil {
		return nil, err
	}
	return r.describe(name, isOwn), nil
}
