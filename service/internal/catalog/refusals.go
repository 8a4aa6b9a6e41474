package catalog

import (
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// These refusals are the same wherever the summaries are kept.

const maxSummaries = 100_000

// ErrNoProducer refuses a question about a producer with no name.
var ErrNoProducer = fault.New(fault.InvalidRequest, "give the name of a producer")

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

// CheckForget refuses to forget any but a merged origin.
func CheckForget(name string, origin model.Origin, own, held bool) error {
	switch {
	case own:
		return fault.New(fault.OwnOrigin, "origin %s holds the rows written to summary %s itself; to drop those, delete the summary", origin, name)
	case !held:
		return fault.New(fault.OriginNotFound, "summary %s has no origin %s; describe lists those it has", name, origin)
	}
	return nil
}

// CheckSize refuses a size that no summary of the spec may reach.
func CheckSize(spec *model.Spec, size model.Size, maxCells int) error {
	if size.Cells > maxCells {
		return fault.New(fault.LimitExceeded, "the summary would have %d cells, over the limit of %d; use fewer label values, "+
			"wider buckets or retention, or raise the server's --max-cells", size.Cells, maxCells)
	}
	return spec.Kind.CheckWeight(size.Weight)
}

func (c *Catalog) checkSize(spec *model.Spec, size model.Size) error {
	return CheckSize(spec, size, c.config.MaxCells)
}

// CheckOrigins refuses a number of origins that is over the limit.
func CheckOrigins(origins int) error {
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

func checkSummaries(count int) error {
	if count <= maxSummaries {
		return nil
	}
	return fault.New(fault.LimitExceeded, "there are %d summaries, which is the limit; delete some, or use labels in place of names", maxSummaries)
}
