package model

import (
	"context"
	"slices"
	"sync"
)

// Capture is a contribution as it was at one moment. It is quick to take, and leaves the work to Part.
type Capture struct {
	// part has the figures of the head.
	part     Part
	filter   Filter
	horizons Horizons
	head     labelRuns
	unsaved  Totals
	stored   Stored
	// cold covers the stored cells that are not in the head.
	cold Spans
	// marked has all cells in the range of the filter's marks, if any is on the origin.
	marked *Capture
	// unlearned is the contribution, if its reach was not known in this era.
	unlearned *Contribution
	era       era
}

// Capture takes the cells that pass a filter and have not expired. It takes a pointer to each in the head.
func (c *Contribution) Capture(filter Filter, horizons Horizons) Capture {
	capture := Capture{filter: filter, horizons: horizons, stored: c.stored, cold: c.cold}
	capture.part = Part{Ledger: c.Ledger(), First: c.First, State: c.State(), Receipts: c.Receipts}
	var slots Spans
	for level := range c.Levels.Top() + 1 {
		unsaved, kept := &c.unsaved[level], horizons.Slots(level)
		extent, size := unsaved.from(kept.From)
		capture.part.Extents[level] = extent
		capture.part.Size = capture.part.Size.Plus(c.Levels.count(level, size))
		// Finer cells are checked against whole coarser ones.
		capture.unsaved = unsaved.appendWithin(capture.unsaved, c.Levels.Slots(level, c.Levels.Widen(filter.Span)).Intersect(kept))
		slots = slots.Append(c.Levels.Slots(level, filter.Span).Intersect(kept).Intersect(c.headSpans[level]))
	}
	capture.unsaved = c.appendEnds(capture.unsaved, capture.part.Extents[c.Levels.Top()], horizons)
	capture.part.Size.Bytes = c.Load().Bytes
	if filter.FindsBusy {
		capture.part.Busy = c.unsavedBusy(horizons)
	}
	capture.head = c.share(filter, slots)
	capture.part.Footprint = capture.head.footprint(c.head)
	if buckets := filter.Marks.Eraser(c.History).Buckets(); !buckets.Empty() {
		capture.marked = new(c.Capture(Filter{Span: buckets}, horizons))
	}
	return capture
}

// appendEnds appends the unsaved totals within the first and the last of some coarsest slots, which findSpan needs.
func (c *Contribution) appendEnds(totals Totals, slots Span, horizons Horizons) Totals {
	if c.Levels.Top() == 0 || slots.Empty() {
		return totals
	}
	for _, end := range []int64{slots.From, slots.To - 1} {
		for level := range c.Levels.Top() + 1 {
			within := c.Levels.Slots(level, c.Levels.Buckets(BucketSpan(end)))
			totals = c.unsaved[level].appendWithin(totals, within.Intersect(horizons.Slots(level)))
		}
	}
	return totals
}

// Figures returns a part with only the extents and size. It reads the disk only for a horizon within a stretch.
func (c Capture) Figures() (part Part, err error) {
	part = c.part
	for level := 0; c.stored != nil && level <= part.Levels.Top(); level++ {
		extent, size, err := c.stored.From(c.horizons[level])
		if err != nil {
			return part, err
		}
		part.Extents[level] = part.Extents[level].Union(extent)
		part.Size = part.Size.Plus(part.Levels.count(level, size))
	}
	return part, nil
}

// Part joins the head and the stored cells. It may read indexes from disk, and cells if there are marks to apply.
func (c Capture) Part() (Part, error) {
	part, err := c.Figures()
	if err != nil {
		return part, err
	}
	var erased Totals
	if erased, part.Erased, err = c.erased(); err != nil {
		return part, err
	}
	part.Size.Cells -= part.Erased.Cells
	part.Size.Weight -= part.Erased.Weight
	unsaved := sync.OnceValue(func() Totals { return slices.Compact(c.unsaved.sorted()) })
	head := c.head.cells()
	part.Totals = func(slots Span) (stored Totals, err error) {
		if slots = slots.Intersect(c.horizons.Slots(LevelOf(slots.From))); c.stored != nil && !slots.Empty() {
			stored, err = c.stored.Totals(slots)
		}
		return stored.plus(unsaved().Within(slots)).minus(erased.Within(slots)), err
	}
	part.Span = part.findSpan()
	if c.filter.FindsBusy {
		part.Busy = append(c.storedBusy(), part.Busy...)
	}
	part.Select = func(slots Spans) Cells { return c.cells(head, slots) }
	part.Slots, part.Coarse, err = part.Pick(c.filter)
	part.Cells = part.Select(part.Slots)
	return part, err
}

// PartsOf returns the part of each capture.
func PartsOf(captures []Capture) (parts []Part, err error) {
	parts = make([]Part, len(captures))
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = captures[i].Part()
	}
	return parts, err
}

// erased counts the cells that the filter's marks leave out.
func (c Capture) erased() (_ Totals, size Size, err error) {
	if c.marked == nil {
		return nil, Size{}, nil
	}
	marked, err := c.marked.Part()
	if err != nil {
		return nil, Size{}, err
	}
	eraser, tally := c.filter.Marks.Eraser(marked.History), Tally{}
	err = marked.Cells(context.Background(), func(cell Cell) error {
		if total := (Total{Cells: 1, Weight: cell.Count()}); eraser.Erases(cell.CellKey) {
			tally.Add(cell.Bucket, total)
			size = size.Plus(marked.Levels.count(LevelOf(cell.Bucket), total.Size()))
		}
		return nil
	})
	return tally.Totals(), size, err
}

func (c Capture) cells(head Cells, slots Spans) Cells {
	if c.filter.noCells {
		return CellsOf(nil)
	}
	slots = slots.Intersect(c.horizons.AllSlots())
	cells := head.Where(func(key CellKey) bool { return slots.Holds(key.Bucket) })
	cold := slices.Clone(slots)
	for i, span := range cold {
		cold[i] = c.cold.Within(span)
	}
	if cold = slices.DeleteFunc(cold, Span.Empty); c.stored != nil && len(cold) > 0 {
		cells = c.stored.Cells(c.filter, cold).With(cells)
	}
	if c.marked == nil {
		return cells
	}
	eraser := c.filter.Marks.Eraser(c.part.History)
	return cells.Where(func(key CellKey) bool { return !eraser.Erases(key) })
}
