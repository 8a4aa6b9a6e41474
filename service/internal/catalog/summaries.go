package catalog

import (
	"maps"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Find returns the summary of a name.
func (c *Catalog) Find(name string) (*state.Summary, error) {
	if cause := c.damageOf(name); cause != nil {
		return nil, fault.New(fault.DataLoss, "summary %s is damaged, and unless a restart loads it, can only be deleted: %w", name, cause)
	}
	return c.Machine.Find(name)
}

func (c *Catalog) damageOf(name string) error {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.damaged[name]
}

// findOrMake returns the summary of a name, or else an empty one that is not yet stored or visible.
func (c *Catalog) findOrMake(name string, spec *model.Spec) (s *state.Summary, made bool, err error) {
	if s, err = c.Find(name); fault.ReasonOf(err) != fault.SummaryNotFound {
		return s, false, err
	}
	s, err = c.Make(name, randomID(), spec, model.NewOrigin())
	return s, err == nil, err
}

// Names returns the names of all summaries, damaged ones included, in order.
func (c *Catalog) Names() []string {
	names := c.damagedNames()
	for _, s := range c.List() {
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

// Entry describes a summary even if it is damaged. It returns nil if there is none of the name.
func (c *Catalog) Entry(name string) *summaryv1.Summary {
	if cause := c.damageOf(name); cause != nil {
		return &summaryv1.Summary{Name: name, Damage: strings.ToValidUTF8(cause.Error(), "?")}
	}
	if s, err := c.Machine.Find(name); err == nil {
		return s.Describe(c.Now().TrustedMs)
	}
	return nil
}

// View returns the cells of a summary that pass a filter.
func (c *Catalog) View(s *state.Summary, filter model.Filter) *model.View {
	return model.ViewOf(s.Spec, s.Parts(filter, c.Now().TrustedMs))
}
