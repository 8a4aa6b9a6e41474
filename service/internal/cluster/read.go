package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Cost says how a read went.
type Cost struct {
	Coverage
	Rounds        int
	BytesReceived int
}

// read is one attempt at reading a summary from a set of nodes.
type read struct {
	spec *model.Spec
	// holders are the nodes that answered, with this node first.
	holders []*holder
	origins []*origin
	// marks are those of all holders, in a read of the whole summary.
	marks  model.Marks
	rounds int
	// coverage and missing, the nodes that it leaves out, are as of the first round.
	coverage Coverage
	missing  []*failure
	// failed are the members that the first round lost.
	failed []*failure
}

// read pins a view on every node and calls use. If partial answers are allowed and a node fails
// after it was pinned, all starts again without it, since its origins may have other holders.
func (c *Cluster) read(ctx context.Context, pin *peerv1.Pin, allowPartial bool, use func(*read) error) (Cost, error) {
	if c.config.Directory != nil {
		return c.readShares(ctx, pin, allowPartial, use)
	}
	members, failures := c.members(ctx)
	for {
		r, failed, err := c.attempt(ctx, members, pin, allowPartial, failures, use)
		switch {
		case ctx.Err() != nil:
			return Cost{}, ctx.Err()
		case len(failed) > 0 && !allowPartial:
			return Cost{}, unreachable(failed, pin.GetQuestion() != nil)
		case len(failed) == 0:
			return r.cost(), err
		}
		failures = slices.Concat(failures, r.failed, failed)
		members = slices.DeleteFunc(members, func(m member) bool { return slices.Contains(peerNames(failures), m.name()) })
	}
}

// attempt reads from the members, without the nodes in leftOut, and returns the nodes that stopped it.
func (c *Cluster) attempt(ctx context.Context, members []member, pin *peerv1.Pin, allowPartial bool, leftOut []*failure,
	use func(*read) error,
) (*read, []*failure, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This frees the pins.
	// A merge takes what the peers have, and makes no claim to be whole.
	seekStrangers := pin.GetQuestion() != nil && c.config.Directory == nil
	r, err := c.pinAll(ctx, members, leftOut, seekStrangers, pin)
	if err == nil && len(r.missing) > 0 && !allowPartial {
		return r, r.missing, nil
	}
	if err == nil {
		err = c.prepare(ctx, r, pin)
	}
	if err == nil {
		err = use(r)
	}
	if lost, ok := errors.AsType[lostPeers](err); ok {
		return r, lost, nil
	}
	return r, nil, err
}

// pinAll pins a view on each member. If one lacks another's marks, it pins them all again, with those.
func (c *Cluster) pinAll(ctx context.Context, members []member, leftOut []*failure, seekStrangers bool, pin *peerv1.Pin) (*read, error) {
	for rounds := 0; ; {
		r, err := c.begin(ctx, members, leftOut, seekStrangers, func(_ int, h *holder) error { return h.pin(ctx, pin) })
		if r.rounds += rounds; err != nil {
			return r, err
		}
		marks, err := r.fetchMarks(r.unappliedMarks())
		if err != nil || len(marks) == 0 {
			return r, err
		}
		rounds, pin = r.rounds, proto.CloneOf(pin)
		pin.Marks = append(pin.Marks, marks.Protos()...)
	}
}

// isWhole reports whether a pin is for all cells of a summary, as those of a merge are.
func isWhole(pin *peerv1.Pin) bool { return pin.GetQuestion() == nil && !pin.GetNoCells() }

// prepare decides what to read from whom.
func (c *Cluster) prepare(ctx context.Context, r *read, pin *peerv1.Pin) (err error) {
	if err := r.agreeOnSpec(pin.GetName()); err != nil {
		return err
	}
	whole := isWhole(pin)
	if whole {
		if r.marks, err = r.fetchMarks(r.markNames()); err != nil {
			return err
		}
	}
	// On JetStream all origins meet in one summary, whose merges have checked them.
	if err := r.assign(filterOf(r.spec, pin), whole); err != nil || c.config.Directory != nil {
		return err
	}
	return c.checkOverlap(ctx, r, pin.GetName())
}

// begin runs a read's first round. The streams last as long as the context.
func (c *Cluster) begin(ctx context.Context, members []member, leftOut []*failure, seekStrangers bool, step func(int, *holder) error) (*read, error) {
	r := &read{}
	for _, m := range members {
		h := c.newHolder(ctx, m)
		if seekStrangers && m.address != "" {
			h.namePeersTo = c.config.NodeID
		}
		r.holders = append(r.holders, h)
	}
	r.failed = r.round(step)
	leftOut = slices.Concat(leftOut, r.failed)
	var answered []member
	for _, h := range r.holders {
		if err := c.checkNotClone(h.member, answered); err != nil {
			return r, err
		}
		answered = append(answered, h.member)
	}
	counted, covered, unlisted := c.count(answered, leftOut)
	unknown := strangers(r.holders, counted.nodeIDs)
	r.missing = slices.Concat(leftOut, unlisted, unknown)
	r.coverage = Coverage{Unreachable: peerNames(r.missing), Covered: covered, Known: counted.known + uint32(len(unknown))}
	return r, nil
}

// lostPeers is the error of a round after the first.
type lostPeers []*failure

func (l lostPeers) Error() string { return l.Unwrap().Error() }

func (l lostPeers) Unwrap() error { return unreachable(l, false) }

// round runs a step on all holders at once, and drops those that fail.
func (r *read) round(step func(int, *holder) error) (failures []*failure) {
	r.rounds++
	errs := make([]error, len(r.holders))
	var running sync.WaitGroup
	for i, h := range r.holders {
		running.Go(func() { errs[i] = fault.Catch(func() error { return step(i, h) }) })
	}
	running.Wait()
	var answered []*holder
	for i, h := range r.holders {
		if errs[i] != nil {
			failures = append(failures, &failure{h.name(), errs[i]})
		} else {
			answered = append(answered, h)
		}
	}
	r.holders = answered
	return failures
}

// fullRound is a round that needs every holder.
func (r *read) fullRound(step func(int, *holder) error) error {
	if failures := r.round(step); len(failures) > 0 {
		return lostPeers(failures)
	}
	return nil
}

func (r *read) agreeOnSpec(name string) error {
	var first *holder
	for _, h := range r.holders {
		switch {
		case h.spec == nil:
		case first == nil:
			first, r.spec = h, h.spec
		default:
			if err := first.spec.Match(h.spec, first.name(), h.name()); err != nil {
				return fault.New(fault.SpecMismatch, "%w, or ask one node alone (--local)", err)
			}
			// A summary that is made from the peers' must not drop what one of them keeps.
			if first.address != "" && h.horizon < first.horizon {
				first, r.spec = h, h.spec
			}
		}
	}
	if first == nil {
		return notFound(name, r.coverage)
	}
	return nil
}

func notFound(name string, coverage Coverage) error {
	if len(coverage.Unreachable) > 0 {
		return fault.New(fault.SummaryNotFound, "no node that answered has a summary named %q; %s did not answer",
			name, strings.Join(coverage.Unreachable, ", "))
	}
	return fault.New(fault.SummaryNotFound, "no node has a summary named %q; create it first, or check the name", name)
}

func (r *read) cost() Cost {
	cost := Cost{Coverage: r.coverage, Rounds: r.rounds}
	for _, h := range r.holders {
		cost.BytesReceived += h.bytesReceived()
	}
	return cost
}
