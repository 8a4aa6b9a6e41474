// Package state is the deterministic core that both backends run. It admits and applies updates, and
// decides merges. It has no goroutine, no disk and no clock: a backend gives it each change with its
// time, in one order, and machines that are given the same changes hold the same bytes.
package state

import (
	"maps"
	"slices"
	"sync"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Config is what a machine decides by.
type Config struct {
	// MaxCells is the most cells that one summary may hold.
	MaxCells int
	// MaxMemory is the most bytes that the summaries may take together, or 0.
	MaxMemory int64
	// Run names the writer in the histories of the origins that it writes to.
	Run uint64
}

// Machine is a set of named summaries. Reads may be concurrent. Changes must take turns, except that
// Apply may run beside the admission of later writes.
type Machine struct {
	Config
	Homes    Homes
	Requests *Requests
	budget   budget

	namesLock sync.RWMutex
	summaries map[string]*Summary
}

// New returns a machine with no summaries.
func New(config Config) *Machine {
	return &Machine{
		Config: config, Homes: Homes{All: map[model.Home]bool{}}, Requests: newRequests(),
		budget: budget{limit: config.MaxMemory}, summaries: map[string]*Summary{},
	}
}

// Homes says whose producers are a machine's. It does not change once the machine takes changes.
type Homes struct {
	// New is the home of new summaries.
	New model.Home
	All map[model.Home]bool
}

// Has reports whether the producers of a home began here.
func (h Homes) Has(home model.Home) bool { return h.All[home] }

// Find returns the summary of a name.
func (m *Machine) Find(name string) (*Summary, error) {
	m.namesLock.RLock()
	defer m.namesLock.RUnlock()
	if s := m.summaries[name]; s != nil {
		return s, nil
	}
	if err := model.CheckName(name); err != nil {
		return nil, err
	}
	return nil, NotFound(name)
}

// List returns the summaries, ordered by name.
func (m *Machine) List() []*Summary {
	m.namesLock.RLock()
	defer m.namesLock.RUnlock()
	list := make([]*Summary, 0, len(m.summaries))
	for _, name := range slices.Sorted(maps.Keys(m.summaries)) {
		list = append(list, m.summaries[name])
	}
	return list
}

// Make returns an empty summary that is not yet visible.
func (m *Machine) Make(name string, id uint64, spec *model.Spec, own model.Origin) (*Summary, error) {
	if len(m.summaries) >= maxSummaries {
		return nil, fault.New(fault.LimitExceeded, "there are %d summaries, which is the limit; delete some, or use labels in place of names", maxSummaries)
	}
	return m.newSummary(name, id, model.NewSummary(spec, own, model.NewWriter(m.Homes.New, name))), model.CheckName(name)
}

// Publish makes a summary visible.
func (m *Machine) Publish(s *Summary) {
	s.budget = &m.budget
	s.Remeasure()
	m.namesLock.Lock()
	defer m.namesLock.Unlock()
	m.summaries[s.Name] = s
}

// Remove takes away the summary of a name, if there is one.
func (m *Machine) Remove(name string) {
	m.namesLock.Lock()
	defer m.namesLock.Unlock()
	if s := m.summaries[name]; s != nil {
		s.Deleted = true
		s.release()
	}
	delete(m.summaries, name)
}

// Expire frees what has expired in all summaries. No write may be waiting.
func (m *Machine) Expire(trustedMs int64) {
	m.Requests.Trim(trustedMs)
	for _, s := range m.List() {
		s.expire(trustedMs)
	}
}

// Cells returns how many cells the summaries hold.
func (m *Machine) Cells() (cells int) {
	for _, s := range m.List() {
		s.Locked(func(data *model.Summary) { cells += data.Size().Cells })
	}
	return cells
}
