package cluster

import (
	"context"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// checkOverlap refuses a read whose assigned origins hold a producer's rows twice. It costs nothing
// unless two of them began on one node, and have not met in a merge.
func (c *Cluster) checkOverlap(ctx context.Context, r *read, name string) error {
	suspects := r.suspects()
	if len(suspects) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This frees the pins.
	claims := make([][]model.Claim, len(r.holders))
	err := r.fullRound(func(i int, h *holder) (err error) {
		var wanted []model.Origin
		for _, o := range r.origins {
			if suspects[o.Origin] && o.copies[0].holder == h {
				wanted = append(wanted, o.Origin)
			}
		}
		claims[i], err = c.claims(ctx, h.member, name, wanted)
		return err
	})
	if err != nil {
		return err
	}
	return model.CheckOverlap(name, slices.Concat(claims...))
}

// suspects returns the assigned origins of each home that has several, unless one node holds them all.
func (r *read) suspects() map[model.Origin]bool {
	byHome := map[model.Home][]model.History{}
	for _, o := range r.origins {
		if !o.Span.Empty() {
			byHome[o.Home()] = append(byHome[o.Home()], o.History)
		}
	}
	suspects := map[model.Origin]bool{}
	for _, histories := range byHome {
		if len(histories) > 1 && !slices.ContainsFunc(r.holders, func(h *holder) bool { return h.holdsAll(histories) }) {
			for _, history := range histories {
				suspects[history.Origin] = true
			}
		}
	}
	return suspects
}

func (h *holder) holdsAll(histories []model.History) bool {
	for _, history := range histories {
		if i := h.find(history.Origin); i < 0 || h.parts[i].Version != history.Version {
			return false
		}
	}
	return true
}

// claims reads the producers of some origins, on a stream of its own.
func (c *Cluster) claims(ctx context.Context, m member, name string, origins []model.Origin) (claims []model.Claim, err error) {
	if len(origins) == 0 {
		return nil, nil
	}
	h := c.newHolder(ctx, m)
	if err := h.pin(ctx, &peerv1.Pin{Name: name, NoCells: true}); err != nil {
		return nil, err
	}
	h.parts = slices.DeleteFunc(h.parts, func(part model.Part) bool { return !slices.ContainsFunc(origins, part.Is) })
	r := &read{spec: h.spec, holders: []*holder{h}}
	if err := r.gather(); err != nil {
		return nil, err
	}
	parts, err := r.ledgers(ctx)
	for _, part := range parts {
		claims = append(claims, model.Claim{Ledger: part.Ledger, New: true})
	}
	return claims, err
}
