package model

func (b *Batch) fillsOneCell() bool {
	for i := range b.labels {
		if b.labels[i].len() > 1 {
			return false
		}
	}
	return len(b.bins) <= 1 && (len(b.times) <= 1 || !b.Spec.Grid.Timed())
}

func (b *Batch) bucket(row int) int64 {
	switch grid := &b.Spec.Grid; {
	case grid.WidthMs != 0:
		return FloorDiv(b.time(row), grid.WidthMs)
	case len(b.bins) > 0:
		return b.bins[min(row, len(b.bins)-1)]
	default:
		return 0
	}
}

// inBucket is bucket(row) == bucket, without a division for each row.
func (b *Batch) inBucket(row int, bucket int64) bool {
	if width := b.Spec.Grid.WidthMs; width != 0 {
		return uint64(b.time(row)-bucket*width) < uint64(width)
	}
	return b.bucket(row) == bucket
}

// labelSet returns a row's labels, built in scratch where there are several.
func (b *Batch) labelSet(row int, scratch []byte) (LabelSet, []byte) {
	scratch = scratch[:0]
	for i := range b.labels {
		column := &b.labels[i]
		value := column.at(min(row, column.len()-1))
		if len(b.labels) == 1 {
			return LabelSet(value), scratch
		}
		if i > 0 {
			scratch = append(scratch, labelSeparator...)
		}
		scratch = append(scratch, value...)
	}
	return LabelSet(stringOf(scratch)), scratch
}

// Bound returns the most that the batch can add to any summary, without looking at one.
func (b *Batch) Bound() Size {
	size := Size{Cells: b.Rows, Weight: b.weightOf(0, b.Rows)}
	if b.fillsOneCell() {
		size.Cells = min(size.Cells, 1)
	}
	size.Cells *= b.Spec.Levels.Top() + 1
	return size
}
