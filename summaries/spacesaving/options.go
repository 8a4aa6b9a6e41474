package spacesaving

import "github.com/summaryd/summaryd/summaries/internal/counters"

// Options size a sketch. Start from DefaultOptions: zero is not a default.
type Options struct {
	// Counters is how many items are tracked, from 1 to 100,000.
	Counters int
}

// DefaultOptions give 1,024 counters, so an error of under a thousandth of the total weight.
func DefaultOptions() Options { return Options{Counters: 1024} }

// Validate names the option that is out of range.
func (o Options) Validate() error {
	return counters.CheckRange("counters", o.Counters, counters.MaxCapacity)
}

func (o Options) checkSame(other Options) error {
	return counters.CheckSame("counters", o.Counters, other.Counters)
}
