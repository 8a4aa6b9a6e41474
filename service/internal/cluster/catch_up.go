package cluster

import (
	"context"
	"errors"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

// catchUp merges in what the peers and upstreams hold of the origins that this node wrote before it was
// restored, so that a producer goes on after the last row that any node has. It needs them all.
func (l *Local) catchUp(ctx context.Context, name string) error {
	if !l.Behind(name) || (l.peers.Alone() && !l.upstreams.Has(name)) {
		return nil // With none it stays behind, in case it is given some later.
	}
	if err := model.CheckName(name); err != nil {
		return err
	}
	err := l.findBehind(ctx)
	if err == nil {
		err = l.recallIfBehind(ctx, name)
	}
	if err == nil && l.Behind(name) {
		err = l.fetchOwn(ctx, name)
	}
	return restored(name, err)
}

func (l *Local) recallIfBehind(ctx context.Context, name string) error {
	if !l.Behind(name) {
		return nil
	}
	return l.upstreams.Recall(ctx, name)
}

// restored explains the error of a node that did not answer.
func restored(name string, err error) error {
	if lost, ok := errors.AsType[lostPeers](err); ok {
		err = lost[0]
	} else if _, ok := errors.AsType[*upstream.Unreachable](err); !ok {
		return err
	}
	return fault.New(fault.PeerUnreachable, "summary %s was restored, and another node may hold rows that its producers sent after the backup; "+
		"%w; try again, or if that node is gone for good, run `summaryctl merge %[1]s --from-peers --allow-partial`", name, err)
}

// findBehind spares the names that no node has from ever waiting for a peer.
func (l *Local) findBehind(ctx context.Context) error {
	if !l.AllBehind() {
		return nil
	}
	names, err := l.upstreams.Names(ctx)
	if err != nil {
		return err
	}
	for after := ""; ; {
		listed, err := l.peers.list(ctx, &peerv1.List{After: after, Limit: behindPage})
		if err != nil {
			return err
		}
		if len(listed.missing) > 0 {
			return lostPeers(listed.missing)
		}
		page, next := listed.page(behindPage)
		names = append(names, page...)
		if after = next; after == "" {
			return l.OnlyBehind(names)
		}
	}
}

const behindPage = 1000

func (l *Local) fetchOwn(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This frees the pins.
	members, failures := l.peers.members(ctx)
	r, err := l.peers.pinAll(ctx, members, failures, false, &peerv1.Pin{Name: name})
	if err != nil {
		return err
	}
	if len(r.missing) > 0 {
		return lostPeers(r.missing)
	}
	for _, h := range r.holders {
		h.parts = slices.DeleteFunc(h.parts, func(part model.Part) bool { return !l.Homes.Has(part.Home()) })
	}
	// The others may well have another spec under the name.
	r.holders = slices.DeleteFunc(r.holders, func(h *holder) bool { return len(h.parts) == 0 })
	if len(r.holders) > 0 {
		if err := l.takeNewer(ctx, r, name); err != nil {
			return err
		}
	}
	return l.CaughtUp(name)
}

func (l *Local) takeNewer(ctx context.Context, r *read, name string) (err error) {
	if err := r.agreeOnSpec(name); err != nil {
		return err
	}
	if r.marks, err = r.fetchMarks(r.markNames()); err != nil {
		return err
	}
	if err := r.assign(model.Everything, true); err != nil {
		return err
	}
	r.leaveOutCurrent()
	_, err = l.Merge(ctx, state.Merge{Name: name, View: r.fetch(), Confirmed: true})
	return err
}
