package state

import (
	"sync/atomic"

	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// newCellBytes is about the most that a cell of one row takes, beside its text.
const newCellBytes = 1024

// budget is the memory that the summaries may take together.
type budget struct {
	// limit is 0 if there is none.
	limit int64
	// used is what they take, and promised what the admitted batches may add.
	used, promised atomic.Int64
}

// check refuses to let the summaries grow by so many bytes, unless that fits.
func (b *budget) check(bytes int64) error {
	if b.fits(bytes) {
		return nil
	}
	return overBudget(b.used.Load()+bytes, b.limit)
}

func (b *budget) fits(bytes int64) bool {
	return b.limit == 0 || bytes <= 0 || b.used.Load()+b.promised.Load()+bytes <= b.limit
}

// mayAdd returns about the most memory that a write adds. A sketch that grows in steps can add more
// once, so the budget may be passed by one step.
func (w *Write) mayAdd(growth model.Size) int64 {
	return int64(len(w.Batch) + growth.Cells*newCellBytes)
}

// account brings the budget up to date with the summary, whose lock is held.
func (s *Summary) account() {
	if s.budget != nil {
		bytes := s.data.Size().Bytes
		s.budget.used.Add(int64(bytes - s.counted))
		s.counted = bytes
	}
}

// release takes a summary that is gone out of the budget.
func (s *Summary) release() {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.budget.used.Add(int64(-s.counted))
	s.budget = nil
}

// MemoryBytes returns about how much memory the summaries take.
func (m *Machine) MemoryBytes() int64 { return m.budget.used.Load() }

// CheckRoom refuses to let a summary grow to a size, unless that fits the budget.
func (m *Machine) CheckRoom(s *Summary, size model.Size) error {
	s.Remeasure()
	return m.budget.check(int64(size.Bytes - s.bound.Bytes))
}

// CheckSnapshot refuses a snapshot that is too large, given the size of what has been read of it.
func (c Config) CheckSnapshot(spec *model.Spec, size model.Size) error {
	if c.MaxMemory > 0 && int64(size.Bytes) > c.MaxMemory {
		return fault.New(fault.LimitExceeded, "the cells to be read take more than the whole memory budget of %d MiB; "+
			"raise the server's --max-memory", c.MaxMemory>>20)
	}
	return c.checkSize(spec, size)
}
