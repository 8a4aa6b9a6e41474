package cluster

import (
	"context"
	"errors"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// CatchUp merges in what the peers hold of the origins that this node wrote before it was restored, so
// that a producer goes on after the last row that any node has. It needs every peer.
func (c *Cluster) CatchUp(ctx context.Context, name string) error {
	if c.Alone() {
		return nil // It stays behind, in case it is given its peers later.
	}
	err := c.findBehind(ctx)
	if err == nil && c.catalog.Behind(name) {
		err = c.fetchOwn(ctx, name)
	}
	if lost, ok := errors.AsType[lostPeers](err); ok {
		return fault.New(fault.PeerUnreachable, "summary %s was restored, and a peer may hold rows that its producers sent after the backup; "+
			"%w; try again, or if that peer is gone for good, run `summaryctl merge %[1]s --from-peers --allow-partial`", name, lost[0])
	}
	return err
}

// findBehind spares the names that no node has from ever waiting for a peer.
func (c *Cluster) findBehind(ctx context.Context) error {
	if !c.catalog.AllBehind() {
		return nil
	}
	var names []string
	for after := ""; ; {
		l, err := c.list(ctx, &peerv1.List{After: after, Limit: behindPage})
		if err != nil {
			return err
		}
		if len(l.missing) > 0 {
			return lostPeers(l.missing)
		}
		page, next := l.page(behindPage)
		names = append(names, page...)
		if after = next; after == "" {
			return c.catalog.OnlyBehind(ctx, names)
		}
	}
}

const behindPage = 1000

func (c *Cluster) fetchOwn(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This frees the pins.
	members, failures := c.members(ctx)
	r, err := c.begin(ctx, members, failures, false, func(_ int, h *holder) error { return h.pin(&peerv1.Pin{Name: name}) })
	if err != nil {
		return err
	}
	if len(r.missing) > 0 {
		return lostPeers(r.missing)
	}
	for _, h := range r.holders {
		h.parts = slices.DeleteFunc(h.parts, func(part model.Part) bool { return !c.catalog.IsHome(part.Home()) })
	}
	// The others may well have another spec under the name.
	r.holders = slices.DeleteFunc(r.holders, func(h *holder) bool { return len(h.parts) == 0 })
	if len(r.holders) > 0 {
		if err := c.takeNewer(ctx, r, name); err != nil {
			return err
		}
	}
	return c.catalog.CaughtUp(ctx, name)
}

func (c *Cluster) takeNewer(ctx context.Context, r *read, name string) error {
	if err := r.agreeOnSpec(name); err != nil {
		return err
	}
	if err := r.assign(); err != nil {
		return err
	}
	r.leaveOutCurrent()
	view, err := r.fetch()
	if err != nil {
		return err
	}
	_, err = c.catalog.Merge(ctx, name, view)
	return err
}
