package hybrid

import (
	"cmp"
	"fmt"

	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/internal/countmin"
)

// Options size a sketch. Start from DefaultOptions: zero is not a default.
type Options struct {
	// Counters is how many items are tracked, from 1 to 100,000.
	Counters int
	// Width is the number of cells in each row of the Count-Min sketch. More cells mean less noise.
	// Width times Depth is at most 8,388,608.
	Width int
	// Depth is the number of rows, from 1 to 16.
	Depth int
}

// DefaultOptions suit a top 100, and take about 64 KiB when full.
func DefaultOptions() Options { return Options{Counters: 256, Width: 3900, Depth: 3} }

// Validate names the first option that is out of range.
func (o Options) Validate() error {
	if err := cmp.Or(
		counters.CheckRange("counters", o.Counters, counters.MaxCapacity),
		counters.CheckRange("depth", o.Depth, countmin.MaxDepth),
	); err != nil {
		return err
	}
	if err := counters.CheckRange("width", o.Width, countmin.MaxCells/o.Depth); err != nil {
		return fmt.Errorf("%w at depth %d", err, o.Depth)
	}
	return nil
}

func (o Options) checkSame(other Options) error {
	return cmp.Or(
		counters.CheckSame("counters", o.Counters, other.Counters),
		counters.CheckSame("width", o.Width, other.Width),
		counters.CheckSame("depth", o.Depth, other.Depth),
	)
}
