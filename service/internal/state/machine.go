// Package state is the deterministic core that both backends run. It admits and applies updates, and
// decides merges. It has no goroutine, no disk and no clock: a backend gives it each change with its
// time, in one order, and machines that are given the same changes hold the same bytes.
package state

import "github.com/summaryd/summaryd/service/internal/model"

// Config is what a machine decides by.
type Config struct {
	// MaxCells is the most cells that one summary may hold in memory.
	MaxCells int
	// MaxMemory is the most bytes that the summaries may take together, or 0.
	MaxMemory int64
	// HasDisk says that the backend can move cells out of memory.
	HasDisk bool
	// Run names the writer in the histories of the origins that it writes to.
	Run uint64
	// Node names it to people.
	Node string
	// Holds, if set, reports whether a summary keeps its expired cells until they have been sent, for up to HoldMs.
	Holds  func(name string) bool
	HoldMs int64
}

// Evicts reports whether the cells of a spec may leave memory. The others are all there, all the time.
func (c Config) Evicts(spec *model.Spec) bool {
	return c.HasDisk && spec.Grid.Timed() && !spec.Kind.Has(model.KeepsValues)
}

// Machine is what the summaries of one log share. Admissions must take turns, and so must the changes
// of one summary. All else may be concurrent.
type Machine struct {
	Config
	Homes    Homes
	Requests *Requests
	budget   budget
}

// New returns a machine with no summaries.
func New(config Config) *Machine {
	return &Machine{Config: config, Homes: Homes{All: map[model.Home]bool{}}, Requests: newRequests()}
}

// Homes says whose producers are a machine's. It does not change once the machine takes changes.
type Homes struct {
	// New is the home of new summaries.
	New model.Home
	All map[model.Home]bool
}

// Has reports whether the producers of a home began here.
func (h Homes) Has(home model.Home) bool { return h.All[home] }

// Make returns an empty summary. It counts toward the budget until it is released.
func (m *Machine) Make(name string, id uint64, spec *model.Spec, own model.Origin) *Summary {
	return m.newSummary(name, id, model.NewSummary(spec, own, model.NewWriter(m.Homes.New, name)))
}
