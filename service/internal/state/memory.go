package state

import (
	"sync"
	"sync/atomic"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// newCellBytes is about the most that a cell of one row takes, beside its text.
const newCellBytes = 1024

// budget is the memory that the summaries take together.
type budget struct {
	// evictable is the part of used that a checkpoint could free.
	used, evictable atomic.Int64
	// offered is what the merges that are being read take.
	offered atomic.Int64

	lock sync.Mutex
	// promised is what the reserved writes may add.
	promised int64
}

// share is a summary's part in the budget.
type share struct {
	// budget is nil once the summary is released. Its lock guards counted, and the budget's promisedCells.
	budget                    *budget
	counted, countedEvictable int
	cells                     atomic.Int64
	promisedCells             int
}

// account brings the budget up to date with the summary, whose lock is held.
func (s *Summary) account() {
	if s.budget == nil {
		return
	}
	load, evictable := s.data.Load(), 0
	if s.Evicts {
		evictable = s.data.OwnContribution().HeadBytes()
	}
	s.cells.Store(int64(load.Cells))
	s.budget.used.Add(int64(load.Bytes - s.counted))
	s.budget.evictable.Add(int64(evictable - s.countedEvictable))
	s.counted, s.countedEvictable = load.Bytes, evictable
}

// Release takes a summary that is gone out of the budget.
func (s *Summary) Release() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.budget.used.Add(int64(-s.counted))
	s.budget.evictable.Add(int64(-s.countedEvictable))
	s.budget = nil
}

// MemoryBytes returns about how much memory the summaries take.
func (m *Machine) MemoryBytes() int64 { return m.budget.used.Load() }

// EvictableBytes returns how much of that could go to disk.
func (m *Machine) EvictableBytes() int64 { return m.budget.evictable.Load() }

// Shortage says why a write has no room.
type Shortage struct {
	Refusal error
	// Passing means that it would fit but for the writes ahead of it.
	Passing bool
	// Evictable means that it would fit if cells went to disk.
	Evictable bool
}

// Reserve promises a write the room that it may need, until it is applied or given up. It counts the
// cells only if their number matters. A sketch that grows in steps can pass the budget by one step.
func (m *Machine) Reserve(w *Write) *Shortage {
	// A guess leaves a quarter of the budget to those who know what they need.
	if m.promise(w, w.Rows.Bound().Cells, m.MaxMemory-m.MaxMemory/4) == nil {
		return nil
	}
	keys := w.Rows.Keys(func(int64) bool { return true })
	w.Summary.Locked(func(data *model.Summary) { keys = data.OwnContribution().Missing(keys) })
	return m.promise(w, len(keys), m.MaxMemory)
}

func (m *Machine) promise(w *Write, cells int, limit int64) *Shortage {
	b, s := &m.budget, w.Summary
	b.lock.Lock()
	defer b.lock.Unlock()
	bytes := int64(len(w.Batch) + cells*newCellBytes)
	used, held := b.used.Load(), int(s.cells.Load())
	// A summary that is over a lowered limit still takes rows for the cells that it has.
	fits := func(otherCells int, otherBytes int64) bool {
		return (cells == 0 || otherCells+cells <= m.MaxCells) && (limit == 0 || otherBytes+bytes <= limit)
	}
	if fits(held+s.promisedCells, used+b.promised) {
		w.promisedCells, w.promisedBytes = cells, bytes
		s.promisedCells += cells
		b.promised += bytes
		return nil
	}
	short := &Shortage{Refusal: overBudget(used+w.beside+bytes, limit), Passing: fits(held, used+w.beside)}
	if cells > 0 && held+cells > m.MaxCells {
		short.Refusal = m.tooManyCells(held + cells)
	}
	// Earlier writes may also be about to make the very cells that this one lacks.
	short.Passing = short.Passing || s.promisedCells > 0
	if s.Evicts {
		held = 0
	}
	short.Evictable = m.HasDisk && fits(held, used+w.beside-b.evictable.Load())
	return short
}

// Unreserve ends the promise to a write.
func (m *Machine) Unreserve(w *Write) {
	m.budget.lock.Lock()
	defer m.budget.lock.Unlock()
	m.budget.promised -= w.promisedBytes
	w.Summary.promisedCells -= w.promisedCells
	w.promisedCells, w.promisedBytes = 0, 0
}

// checkRoom refuses a merge that would take a summary from one size to another, unless that fits the budget.
func (m *Machine) checkRoom(before []model.Part, after model.Size) error {
	bytes := int64(after.Bytes)
	for _, part := range before {
		bytes -= int64(part.Size.Bytes)
	}
	if used := m.MemoryBytes() - m.EvictableBytes(); m.MaxMemory > 0 && bytes > 0 && used+bytes > m.MaxMemory {
		return overBudget(used+bytes, m.MaxMemory)
	}
	return nil
}

// CheckSnapshot refuses a snapshot that is too large, given the size of what is in memory of it.
func (c Config) CheckSnapshot(spec *model.Spec, size model.Size) error {
	if c.MaxMemory > 0 && int64(size.Bytes) > c.MaxMemory {
		return fault.New(fault.LimitExceeded, "the cells to be read take more than the whole memory budget of %d MiB; "+
			"raise the server's --max-memory", c.MaxMemory>>20)
	}
	return c.checkSize(spec, size)
}
