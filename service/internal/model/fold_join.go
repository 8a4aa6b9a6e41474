package model

// JoinFolds returns a fold of the cells of others, in the order given. It shares their sketches, and
// changes none. A nil fold has no cells.
func JoinFolds(kind *Kind, folds ...*Fold) (*Fold, error) {
	joined := &Fold{}
	for _, f := range folds {
		if f != nil {
			joined.sketches = append(joined.sketches, f.sketches...)
			joined.weight = saturatingAdd(joined.weight, f.weight)
		}
	}
	return joined, kind.CheckWeight(joined.weight)
}

// MergeFolds is JoinFolds with the sketches merged at once.
func MergeFolds(kind *Kind, folds ...*Fold) (*Fold, error) {
	merged, err := JoinFolds(kind, folds...)
	if err != nil {
		return nil, err
	}
	return merged, merged.collapse(kind)
}

// MemoryBytes returns what Add has counted.
func (f *Fold) MemoryBytes() int { return f.bytes + slotBytes*len(f.sketches) }

// Len returns how many sketches the fold holds.
func (f *Fold) Len() int { return len(f.sketches) }
