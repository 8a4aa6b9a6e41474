package model

import summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"

// foldEvery is how many sketches a Fold holds, if it can merge them bit by bit.
const foldEvery = 32

// Fold merges cells as they come, with the result of merging them all at once. The zero Fold has none.
type Fold struct {
	sketches []Sketch
	weight   uint64
}

// Add takes a cell of the given kind.
func (f *Fold) Add(kind *Kind, cell Cell) error {
	f.weight = saturatingAdd(f.weight, cell.Sketch.Count())
	if err := kind.CheckWeight(f.weight); err != nil {
		return err
	}
	f.sketches = append(f.sketches, cell.Sketch)
	// A top list loses accuracy with each merge, and kept values would be copied with each.
	if len(f.sketches) < foldEvery || kind.Has(AnswersTop|KeepsValues) {
		return nil
	}
	merged, err := kind.Merge(f.sketches)
	clear(f.sketches)
	f.sketches = append(f.sketches[:0], merged)
	return err
}

// Answer puts the answer of the cells in result.
func (f *Fold) Answer(kind *Kind, ask Ask, result *summaryv1.Result) error {
	sketch, err := kind.Merge(f.sketches)
	if err != nil {
		return err
	}
	return kind.Answer(sketch, ask, result)
}
