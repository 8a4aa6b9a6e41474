package state

import (
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// These refusals are the same wherever the summaries are kept.

// NotFound is the error for a name that has no summary.
func NotFound(name string) error {
	return fault.New(fault.SummaryNotFound, "there is no summary named %q; create it first, or list the summaries to check the name", name)
}

// CheckSame refuses to create a summary that exists with another spec.
func CheckSame(name string, existing, asked *model.Spec) error {
	if err := existing.Same(asked, "summary "+name, "the request"); err != nil {
		return fault.New(fault.NameTaken, "summary %s exists already, and %w", name, err)
	}
	return nil
}

// checkSize refuses a size that no summary of the spec may reach.
func (c Config) checkSize(spec *model.Spec, size model.Size) error {
	if size.Cells > c.MaxCells && !c.Evicts(spec) {
		return c.tooManyCells(size.Cells)
	}
	return spec.Kind.CheckWeight(size.Weight)
}

func (c Config) tooManyCells(cells int) error {
	return fault.New(fault.LimitExceeded, "the summary would have %d cells in memory, over the limit of %d; use fewer label values, "+
		"wider buckets or smaller batches, or raise the server's --max-cells", cells, c.MaxCells).With(cellsKey, uint64(cells))
}

// checkOrigins refuses a number of origins that is over the limit.
func checkOrigins(origins int) error {
	if origins <= model.MaxOrigins {
		return nil
	}
	return fault.New(fault.LimitExceeded, "the summary would have %d origins, over the limit of %d; forget some that are no longer needed",
		origins, model.MaxOrigins)
}

// CheckMemory refuses to go on once the summaries take more than the budget.
func CheckMemory(bytes, budget int64) error {
	if bytes <= budget {
		return nil
	}
	return overBudget(bytes, budget)
}

func overBudget(bytes, budget int64) error {
	return fault.New(fault.LimitExceeded, "the summaries would take %d MiB, against a memory budget of %d MiB; "+
		"delete some, set a retention, or raise the server's --max-memory", bytes>>20+1, budget>>20)
}
