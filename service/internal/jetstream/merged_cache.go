package jetstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// mergedCache holds the merged contributions that this node has read, by object.
type mergedCache struct {
	lock sync.Mutex
	held map[string]*mergedObject
	// loading outlasts the read that began it, so that a large object is there for the next.
	loading singleflight.Group
}

// mergedObject has one contribution, or only marks.
type mergedObject struct {
	contribution *model.Contribution
	marks        model.Marks
}

// mergedPart returns the contribution in an object, with the cells that a spec keeps and that pass a filter.
func (n *Node) mergedPart(ctx context.Context, object string, spec *model.Spec, filter model.Filter) (model.Part, error) {
	merged, err := n.awaitMerged(ctx, object)
	if err != nil {
		return model.Part{}, err
	}
	c := merged.contribution
	if c == nil {
		return model.Part{}, errors.New("a merged object holds no contribution")
	}
	n.merged.lock.Lock()
	defer n.merged.lock.Unlock()
	return c.Capture(filter, spec.Horizons(c.Levels, n.now().TrustedMs)).Part()
}

// mergedMarks returns those in an object, unless its name is empty.
func (n *Node) mergedMarks(ctx context.Context, object string) (model.Marks, error) {
	if object == "" {
		return nil, nil
	}
	merged, err := n.awaitMerged(ctx, object)
	if err != nil {
		return nil, err
	}
	return merged.marks, nil
}

func (c *mergedCache) get(object string) *mergedObject {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.held[object]
}

func (c *mergedCache) put(object string, loaded *mergedObject) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.held[object] = loaded
}

func (c *mergedCache) keepOnly(objects map[string]bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.held, func(object string, _ *mergedObject) bool { return !objects[object] })
}

func (n *Node) awaitMerged(ctx context.Context, object string) (*mergedObject, error) {
	if held := n.merged.get(object); held != nil {
		return held, nil
	}
	loading := n.merged.loading.DoChan(object, func() (any, error) {
		var loaded *mergedObject
		err := fault.Catch(func() (err error) {
			loaded, err = n.loadMerged(n.ctx, object)
			return err
		})
		if err == nil {
			n.merged.put(object, loaded)
		} else if fault.ReasonOf(err) == fault.DataLoss {
			err = n.explainLoss(object, err)
		}
		return loaded, err
	})
	select {
	case result := <-loading:
		return result.Val.(*mergedObject), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// explainLoss tells an object that is lost from one that a later merge has replaced.
func (n *Node) explainLoss(object string, loss error) error {
	var s storev1.SharedSummary
	if _, err := n.shared.get(n.ctx, keyOfObject(object), &s); err != nil {
		return err
	}
	for _, merged := range s.GetMerged() {
		if merged.GetObject() == object {
			return fmt.Errorf("%w; forget origin %x, and merge it again", loss, merged.GetContribution().GetOrigin())
		}
	}
	if s.GetMarks() == object {
		return fmt.Errorf("%w; delete the summary, and merge it again from a backup", loss)
	}
	return fault.New(fault.StorageFailed, "a merge changed the summary during the call; try again")
}

func (n *Node) loadMerged(ctx context.Context, name string) (*mergedObject, error) {
	object, err := n.getObject(ctx, name)
	if err != nil {
		return nil, err
	}
	loaded, err := readMerged(ctx, object)
	return loaded, object.blame(err)
}

func readMerged(ctx context.Context, object io.Reader) (*mergedObject, error) {
	snapshot, err := model.OpenSnapshot(object, func(*model.Spec, model.Size) error { return nil })
	if err != nil {
		return nil, err
	}
	view := snapshot.View()
	if view.Origins > 1 {
		return nil, errors.New("a merged object holds more than one contribution")
	}
	loaded := &mergedObject{marks: view.Marks}
	err = view.Parts(func(part model.Part) (err error) {
		loaded.contribution, err = part.Contribution(ctx, view.Spec, model.NoHorizons, func(*model.Contribution) error { return nil })
		return err
	})
	return loaded, err
}
