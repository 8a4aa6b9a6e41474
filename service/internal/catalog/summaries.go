package catalog

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const maxSummaries = 100_000

// damage is a summary that is set aside.
type damage struct {
	cause error
	// runs are those of its stored cells that are known.
	runs []*blocks.Run
}

// Find returns the summary of a name.
func (c *Catalog) Find(name string) (*state.Summary, error) {
	s, err := c.find(name)
	if err != nil {
		return nil, err
	}
	return s.Summary, nil
}

func (c *Catalog) find(name string) (*summary, error) {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.findLocked(name)
}

func (c *Catalog) findLocked(name string) (*summary, error) {
	if s := c.summaries[name]; s != nil && s.visible {
		return s, nil
	}
	if d, found := c.damaged[name]; found {
		return nil, fault.New(fault.DataLoss, "summary %s is damaged, and unless a restart loads it, can only be deleted: %w", name, d.cause)
	}
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	return nil, state.NotFound(name)
}

// findOrMake returns the summary of a name, or else an empty one that only the caller has. The caller
// must then call finishMaking.
func (c *Catalog) findOrMake(ctx context.Context, name string, spec *model.Spec) (*summary, bool, error) {
	for {
		s, made, err := c.reserveName(name, spec)
		if made || err != nil {
			return s, made, err
		}
		select {
		case <-s.made:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
		if s, err := c.find(name); fault.ReasonOf(err) != fault.SummaryNotFound {
			return s, false, err
		}
	}
}

func (c *Catalog) reserveName(name string, spec *model.Spec) (s *summary, made bool, err error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if s := c.summaries[name]; s != nil {
		return s, false, nil
	}
	if _, err := c.findLocked(name); fault.ReasonOf(err) != fault.SummaryNotFound {
		return nil, false, err
	}
	if len(c.summaries) >= maxSummaries {
		return nil, false, fault.New(fault.LimitExceeded, "there are %d summaries, which is the limit; delete some, or use labels in place of names", maxSummaries)
	}
	s = newSummary(c.Make(name, rand.Uint64(), spec, model.NewOrigin()))
	c.summaries[name] = s
	return s, true, nil
}

// finishMaking makes a summary visible if it is on disk, and else gives up its name.
func (c *Catalog) finishMaking(s *summary) {
	c.lock.Lock()
	defer c.lock.Unlock()
	defer close(s.made)
	s.visible = s.durable.Load()
	if s.visible {
		c.summaries[s.Name] = s
		return
	}
	delete(c.summaries, s.Name)
	s.Release()
}

// durableSummaries returns, in no order, those that are on disk. Some may not be visible yet.
func (c *Catalog) durableSummaries() []*summary {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(c.summaries)), func(s *summary) bool { return !s.durable.Load() })
}

// Names returns the names of all summaries, damaged ones included, in order.
func (c *Catalog) Names() []string {
	names := c.damagedNames()
	for _, s := range c.durableSummaries() {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return names
}

func (c *Catalog) damagedNames() []string {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return slices.Sorted(maps.Keys(c.damaged))
}

// Read takes a summary as it is now, with the cells that pass a filter. They can be read until release is called.
func (c *Catalog) Read(s *state.Summary, filter model.Filter) (capture state.Capture, release func()) {
	release = c.blocks.Pin()
	return s.Capture(filter, c.Now().TrustedMs), release
}

// Describe returns a summary's figures and origins.
func (c *Catalog) Describe(name string) (*summaryv1.Summary, error) {
	s, err := c.Find(name)
	if err != nil {
		return nil, err
	}
	capture, release := c.Read(s, model.Filter{})
	defer release()
	return capture.Describe()
}

// Entry describes a summary even if it is damaged. It returns nil if there is none of the name.
func (c *Catalog) Entry(name string) *summaryv1.Summary {
	description, err := c.Describe(name)
	if fault.ReasonOf(err) != fault.DataLoss {
		return description
	}
	c.lock.RLock()
	defer c.lock.RUnlock()
	return damagedEntry(name, cmp.Or(c.damaged[name].cause, err))
}

func damagedEntry(name string, cause error) *summaryv1.Summary {
	return &summaryv1.Summary{Name: name, Damage: strings.ToValidUTF8(cause.Error(), "?")}
}
