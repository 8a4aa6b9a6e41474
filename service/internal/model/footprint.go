package model

import (
	"context"

	"github.com/summaryd/summaryd/service/internal/budget"
)

// Footprint is the memory of the cells that a part has captured from the head.
type Footprint struct {
	// Pointers is the part's own. Sketches is shared with the head, until writers replace or evict them.
	Pointers, Sketches int
}

// Afford calls capture, and counts its parts against the context's budget. If that means waiting, it
// lets go of them meanwhile, and calls capture again.
func Afford(ctx context.Context, capture func() (Holding, error)) (Holding, error) {
	held, err := capture()
	if err != nil {
		return held, err
	}
	var total Footprint
	for _, part := range held.Parts {
		total.Pointers += part.Footprint.Pointers
		total.Sketches += part.Footprint.Sketches
	}
	account := budget.Of(ctx)
	if !account.TryTake(total.Pointers) {
		if err := account.Take(total.Pointers); err != nil {
			return Holding{}, err
		}
		held, err = capture()
	}
	account.Pin(total.Sketches)
	return held, err
}
