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

// MergeFolds is JoinFolds with the sketches merged at once. It also returns the memory of the result.
func MergeFolds(kind *Kind, folds ...*Fold) (merged *Fold, bytes int, err error) {
	if merged, err = JoinFolds(kind, folds...); err == nil {
		err = merged.collapse(kind)
	}
	return merged, merged.bytes, err
}

// Len returns how many sketches the fold holds.
func (f *Fold) Len() int { return len(f.sketches) }
