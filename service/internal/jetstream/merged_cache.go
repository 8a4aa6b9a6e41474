package jetstream

import (
	"context"
	"errors"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// mergedCache holds the merged contributions that this node has read, by object.
type mergedCache struct {
	lock sync.Mutex
	held map[string]*model.Contribution
	// loading outlasts the read that began it, so that a large object is there for the next.
	loading singleflight.Group
}

// mergedPart is Contribution.Part for the one in an object.
func (n *Node) mergedPart(ctx context.Context, object string, filter model.Filter, horizon int64) (model.Part, error) {
	contribution := n.merged.get(object)
	if contribution == nil {
		var err error
		if contribution, err = n.awaitMerged(ctx, object); err != nil {
			return model.Part{}, err
		}
	}
	n.merged.lock.Lock()
	defer n.merged.lock.Unlock()
	return contribution.Capture(filter, horizon).Part()
}

func (c *mergedCache) get(object string) *model.Contribution {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.held[object]
}

func (c *mergedCache) put(object string, loaded *model.Contribution) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.held[object] = loaded
}

func (c *mergedCache) keepOnly(objects map[string]bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.held, func(object string, _ *model.Contribution) bool { return !objects[object] })
}

func (n *Node) awaitMerged(ctx context.Context, object string) (*model.Contribution, error) {
	loading := n.merged.loading.DoChan(object, func() (any, error) {
		var loaded *model.Contribution
		err := fault.Catch(func() (err error) {
			loaded, err = n.loadMerged(n.ctx, object)
			return err
		})
		if err == nil {
			n.merged.put(object, loaded)
		}
		return loaded, err
	})
	select {
	case result := <-loading:
		return result.Val.(*model.Contribution), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (n *Node) loadMerged(ctx context.Context, name string) (*model.Contribution, error) {
	object, err := n.getObject(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	snapshot, err := model.OpenSnapshot(object, func(*model.Spec, model.Size) error { return nil })
	if err != nil {
		return nil, err
	}
	view := snapshot.View()
	if view.Origins != 1 {
		return nil, errors.New("a merged object holds other than one contribution")
	}
	var loaded *model.Contribution
	err = view.Parts(func(part model.Part) (err error) {
		loaded, err = part.Contribution(ctx, view.Spec, model.AllBuckets.From, func(*model.Contribution) error { return nil })
		return err
	})
	return loaded, err
}
