package model

import (
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
)

const (
	// foldEvery is how many sketches a Fold holds, if it can merge them bit by bit.
	foldEvery = 32
	// foldBytes is the most that it holds of any others, beyond those that are in memory anyway.
	foldBytes = 256 << 20
	// slotBytes is a sketch's place in a slice that grows.
	slotBytes = 32
	// stagedFolded is how many cells may keep their staged rows until the merge, which copies them for a
	// moment. So an answer of many small groups does not hold a copy of every cell.
	stagedFolded = 8
)

// Fold merges cells as they come, with the result of merging them all at once. The zero Fold has none.
type Fold struct {
	sketches []Sketch
	weight   uint64
	// bytes is the memory of those sketches that the head does not share.
	bytes int
	// owned means that there is one sketch, which may be changed.
	owned bool
}

// Add takes a cell of the given kind, and counts what it keeps in an account.
func (f *Fold) Add(account *budget.Account, kind *Kind, cell Cell) error {
	before := f.Bytes()
	if err := f.add(account, kind, cell); err != nil {
		return err
	}
	return account.Take(f.Bytes() - before)
}

// Bytes is what the Fold has counted in its account.
func (f *Fold) Bytes() int { return f.bytes + slotBytes*len(f.sketches) }

// Absorb takes the cells of another Fold, which must take no more itself.
func (f *Fold) Absorb(account *budget.Account, kind *Kind, other *Fold) error {
	for _, sketch := range other.sketches {
		if err := f.Add(account, kind, Cell{Sketch: sketch, Shared: other.bytes == 0}); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fold) add(account *budget.Account, kind *Kind, cell Cell) (err error) {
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
		err = kind.absorb(f.sketches[0], cell.Encoded)
		f.bytes = f.sketches[0].MemoryBytes()
		return err
	}
	if cell.Sketch == nil {
		if cell.Sketch, err = kind.decode(cell.Encoded); err != nil {
			return err
		}
	}
	if len(f.sketches) >= stagedFolded {
		cell = cell.unstaged()
	}
	if !cell.Shared {
		f.bytes += cell.Sketch.MemoryBytes()
	}
	f.sketches, f.owned = append(f.sketches, cell.Sketch), false
	if !f.isFull(account, kind) {
		return nil
	}
	return f.collapse(kind)
}

// isFull reports whether it is time to merge. A top list loses accuracy with each merge, so it is
// merged early only as the read nears its limit. Kept values would be copied with each.
func (f *Fold) isFull(account *budget.Account, kind *Kind) bool {
	held := len(f.sketches)
	switch {
	case held < 2 || kind.Has(KeepsValues):
		return false
	case held >= foldEvery && !kind.Has(AnswersTop):
		return true
	case f.bytes == 0:
		return false
	default:
		share := account.Share()
		return f.bytes >= foldBytes || share > 0.5 || (share > 0.25 && held >= foldEvery)
	}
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
	*f = Fold{sketches: append(f.sketches[:0], merged), weight: f.weight, bytes: merged.MemoryBytes(), owned: true}
	return nil
}

// Extremes returns the least and the greatest value, for a kind that answers stats. It merges nothing.
func (f *Fold) Extremes() (least, greatest float64) {
	least, greatest = math.Inf(1), math.Inf(-1)
	for _, sketch := range f.sketches {
		all := StatsOf(sketch)
		if figures, ok := all.Figures(); ok {
			least, greatest = min(least, figures.Min), max(greatest, figures.Max)
		}
	}
	return least, greatest
}

// Merged returns a sketch of the cells, which is only to be read.
func (f *Fold) Merged(kind *Kind) (Sketch, error) { return kind.Merge(f.sketches) }

// Answer puts the answer of the cells in result.
func (f *Fold) Answer(kind *Kind, ask Ask, result *summaryv1.Result) error {
	sketch, err := f.Merged(kind)
	if err != nil {
		return err
	}
	return kind.Answer(sketch, ask, result)
}
