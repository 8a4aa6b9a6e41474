package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Summary is a handle on one summary. It stays readable after the summary is deleted.
type Summary struct {
	Name string
	Spec *model.Spec

	id  uint64
	now func() clock.Time

	lock sync.Mutex
	data *model.Summary
	// counted is the summary's share of the budget, which is nil once it is deleted.
	budget  *budget
	counted int

	// The rest belongs to the committer, and includes the batches that are admitted but not applied.
	own model.History
	// admitted has the places that are newer than the last remeasure. A nil one was taken back.
	admitted map[model.Source]*model.Place
	// producers is at least the number of those that count toward the limit.
	producers int
	// bound is at least the summary's size.
	bound model.Size
	// ownShutOut means that the merged origins leave no place for the summary's own.
	ownShutOut bool
	deleted    bool
}

func (c *Catalog) newSummary(name string, id uint64, data *model.Summary) *Summary {
	return &Summary{Name: name, Spec: data.Spec, id: id, now: c.now, data: data, budget: &c.budget, own: data.Own(), admitted: map[model.Source]*model.Place{}}
}

// with calls fn under the summary's lock, once its expired cells are gone.
func (s *Summary) with(fn func(*model.Summary)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.data.Expire(s.now().TrustedMs)
	fn(s.data)
	s.account()
}

// View returns the cells that pass a filter, sorted. Later writes do not reach it.
func (s *Summary) View(filter model.Filter) (view *model.View) {
	s.with(func(data *model.Summary) { view = data.View(filter) })
	view.Sort()
	return view
}

// Describe returns the summary's figures and origins.
func (s *Summary) Describe() (description *summaryv1.Summary) {
	s.with(func(data *model.Summary) { description = data.Describe() })
	description.Name = s.Name
	return description
}

// remeasure makes the committer's figures exact. No batch may be waiting.
func (s *Summary) remeasure() {
	s.with(func(data *model.Summary) {
		if data.Producers() >= maxProducers {
			data.DropIdleProducers(s.now().TrustedMs)
		}
		clear(s.admitted)
		s.own = data.Own()
		s.bound = data.Size()
		s.producers = data.Producers()
		s.ownShutOut = s.own.Version == 0 && data.WrittenOrigins() >= model.MaxOrigins
	})
}

// Find returns the summary of a name.
func (c *Catalog) Find(name string) (*Summary, error) {
	c.namesLock.RLock()
	defer c.namesLock.RUnlock()
	if s := c.summaries[name]; s != nil {
		return s, nil
	}
	if cause := c.damaged[name]; cause != nil {
		return nil, fault.New(fault.DataLoss, "summary %s is damaged, and unless a restart loads it, can only be deleted: %w", name, cause)
	}
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	return nil, NotFound(name)
}

// findOrMake returns the summary of a name, or else an empty one that is not yet stored or visible.
func (c *Catalog) findOrMake(name string, spec *model.Spec) (s *Summary, made bool, err error) {
	if s, err = c.Find(name); fault.ReasonOf(err) != fault.SummaryNotFound {
		return s, false, err
	}
	if err := checkSummaries(len(c.summaries) + 1); err != nil {
		return nil, false, err
	}
	s = c.newSummary(name, randomID(), model.NewSummary(spec, model.NewOrigin(), model.NewWriter(c.home, name)))
	s.remeasure()
	return s, true, nil
}

// Names returns the names of all summaries, damaged ones included, in order.
func (c *Catalog) Names() []string {
	c.namesLock.RLock()
	defer c.namesLock.RUnlock()
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.summaries)), maps.Keys(c.damaged))
	slices.Sort(names)
	return names
}

// Entry describes a summary even if it is damaged. It returns nil if there is none of the name.
func (c *Catalog) Entry(name string) *summaryv1.Summary {
	c.namesLock.RLock()
	s, cause := c.summaries[name], c.damaged[name]
	c.namesLock.RUnlock()
	switch {
	case s != nil:
		return s.Describe()
	case cause != nil:
		return &summaryv1.Summary{Name: name, Damage: strings.ToValidUTF8(cause.Error(), "?")}
	default:
		return nil
	}
}

// List returns the summaries that can be used, ordered by name.
func (c *Catalog) List() []*Summary {
	c.namesLock.RLock()
	defer c.namesLock.RUnlock()
	list := make([]*Summary, 0, len(c.summaries))
	for _, name := range slices.Sorted(maps.Keys(c.summaries)) {
		list = append(list, c.summaries[name])
	}
	return list
}

// publish makes a stored summary visible.
func (c *Catalog) publish(s *Summary) {
	c.namesLock.Lock()
	defer c.namesLock.Unlock()
	c.summaries[s.Name] = s
}

// remove takes away a name whose table is gone.
func (c *Catalog) remove(name string) {
	c.namesLock.Lock()
	defer c.namesLock.Unlock()
	if s := c.summaries[name]; s != nil {
		s.deleted = true
		s.release()
	}
	delete(c.summaries, name)
	delete(c.damaged, name)
	if len(c.damaged) == 0 {
		c.held.release()
	}
}
