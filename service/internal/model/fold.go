package model

import summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"

const (
	// foldEvery is how many sketches a Fold holds, if it can merge them bit by bit.
	foldEvery = 32
	// foldBytes is the most that it holds of any others, beyond those that are in memory anyway.
	foldBytes = 256 << 20
)

// Fold merges cells as they come, with the result of merging them all at once. The zero Fold has none.
type Fold struct {
	sketches []Sketch
	weight   uint64
	// decodedBytes is the memory of the sketches that it has decoded.
	decodedBytes int
	// owned means that there is one sketch, which may be changed.
	owned bool
}

// Add takes a cell of the given kind.
func (f *Fold) Add(kind *Kind, cell Cell) (err error) {
	f.weight = saturatingAdd(f.weight, cell.Count())
	if err := kind.CheckWeight(f.weight); err != nil {
		return err
	}
	if cell.Sketch == nil && kind.absorb != nil {
		if !f.owned {
			if err := f.collapse(kind); err != nil {
				return err
			}
		}
		return kind.absorb(f.sketches[0], cell.Encoded)
	}
	if cell.Sketch == nil {
		if cell.Sketch, err = kind.decode(cell.Encoded); err != nil {
			return err
		}
		f.decodedBytes += cell.Sketch.MemoryBytes()
	}
	f.sketches, f.owned = append(f.sketches, cell.Sketch), false
	// A top list loses accuracy with each merge, and kept values would be copied with each.
	if f.decodedBytes < foldBytes && (len(f.sketches) < foldEvery || kind.Has(AnswersTop|KeepsValues)) {
		return nil
	}
	return f.collapse(kind)
}

// collapse leaves one sketch, which is the Fold's own.
func (f *Fold) collapse(kind *Kind) error {
	merged, err := kind.Merge(f.sketches)
	if err != nil {
		return err
	}
	if len(f.sketches) < 2 {
		merged = kind.clone(merged)
	}
	clear(f.sketches)
	*f = Fold{sketches: append(f.sketches[:0], merged), weight: f.weight, owned: true}
	return nil
}

// Answer puts the answer of the cells in result.
func (f *Fold) Answer(kind *Kind, ask Ask, result *summaryv1.Result) error {
	sketch, err := kind.Merge(f.sketches)
	if err != nil {
		return err
	}
	return kind.Answer(sketch, ask, result)
}
