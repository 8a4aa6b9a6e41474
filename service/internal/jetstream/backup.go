package jetstream

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Backup returns an image that reads each summary from all partitions as it is encoded. It has no request ids.
func (n *Node) Backup(ctx context.Context) (*state.Image, error) {
	names, err := n.names(ctx)
	if err != nil {
		return nil, err
	}
	home := n.home()
	homes := state.Homes{New: home, All: map[model.Home]bool{home: true}}
	return state.ImageOf(n.now().TrustedMs, homes, func(ctx context.Context, put state.PutView) error {
		for _, name := range names {
			if err := n.backUp(ctx, name, put); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (n *Node) backUp(ctx context.Context, name string, put state.PutView) error {
	s, err := n.lookUp(ctx, name)
	if err != nil || s.spec == nil {
		return err
	}
	ctx, account := budget.Another(ctx)
	defer account.Close()
	return n.peers.ReadWhole(ctx, name, func(view *model.View) error {
		// The view's spec lacks the former ones, which keep dropped buckets closed.
		now, err := n.lookUp(ctx, name)
		if err != nil {
			return err
		}
		if now.outdates(s.GetId()) {
			return deletedMeanwhile(name)
		}
		view.Spec = now.spec
		return put(name, view)
	})
}
