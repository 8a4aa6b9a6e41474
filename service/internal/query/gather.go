package query

import (
	"maps"
	"math"
	"slices"

	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// gathered is what a query or a series keeps of a group's cells. Its gatherer says which parts are filled.
type gathered struct {
	weight    uint64
	whole     model.Fold
	intervals intervalFolds
	counters  counters
	// earlier has those of the range that is compared, if there are any, moved forward onto this one.
	earlier *gathered
}

// before returns the cells of the range that is compared. They are only to be read.
func (g *gathered) before() *gathered {
	if g.earlier == nil {
		return &gathered{}
	}
	return g.earlier
}

// intervalFolds is a group's cells, merged in each interval that has any.
type intervalFolds struct {
	byStart map[int64]*model.Fold
	// last is that of the positions from start up to end. Cells come in runs, so it saves most look-ups.
	last       *model.Fold
	start, end int64
}

// at returns the cells of the interval that starts at a position. They are only to be read.
func (f *intervalFolds) at(start int64) *model.Fold {
	if fold := f.byStart[start]; fold != nil {
		return fold
	}
	return &model.Fold{}
}

// gatherer adds cells to groups, and counts what it keeps in an account.
type gatherer struct {
	Selection
	account *budget.Account

	// These say what to keep, beside the weight: one fold, a fold for each interval, or a counter's readings.
	whole    bool
	interval *interval
	counter  bool
	// versus is how many buckets earlier the range that is compared lies, if there is one.
	versus int64

	// folds counts those of intervals. If every group is kept, no more are made past the limit of an
	// answer, as the axis will then be refused.
	folds    int
	keepsAll bool
}

func (g *gatherer) add(to *gathered, cell model.Cell) error {
	if g.versus == 0 {
		return g.keep(to, cell)
	}
	if g.Filter.Span.Holds(cell.Bucket) {
		if err := g.keep(to, cell); err != nil {
			return err
		}
	}
	cell.Bucket += g.versus
	if !g.Filter.Span.Holds(cell.Bucket) {
		return nil
	}
	earlier, err := g.earlierOf(to)
	if err != nil {
		return err
	}
	return g.keep(earlier, cell)
}

func (g *gatherer) earlierOf(cells *gathered) (*gathered, error) {
	if cells.earlier != nil {
		return cells.earlier, nil
	}
	cells.earlier = &gathered{}
	return cells.earlier, g.account.Take(foldBytes)
}

func (g *gatherer) keep(to *gathered, cell model.Cell) error {
	to.weight += min(cell.Count(), math.MaxUint64-to.weight)
	if g.whole {
		if err := to.whole.Add(g.account, g.Spec.Kind, cell); err != nil {
			return err
		}
	}
	switch {
	case g.counter:
		cell, err := g.Spec.Decoded(cell)
		if err != nil {
			return err
		}
		return g.account.Take(to.counters.add(cell))
	case g.interval == nil, g.keepsAll && g.folds > maxTotalPoints:
		return nil
	}
	fold, err := g.foldAt(&to.intervals, cell.Bucket*g.interval.bucket)
	if err != nil {
		return err
	}
	return fold.Add(g.account, g.Spec.Kind, cell)
}

// foldAt returns the fold of the interval that holds a position, which it makes if need be.
func (g *gatherer) foldAt(f *intervalFolds, position int64) (*model.Fold, error) {
	if f.last != nil && position >= f.start && position < f.end {
		return f.last, nil
	}
	f.start, f.end = g.interval.floor(position), g.interval.next(position)
	f.last = f.byStart[f.start]
	if f.last != nil {
		return f.last, nil
	}
	if f.byStart == nil {
		f.byStart = map[int64]*model.Fold{}
	}
	f.last = &model.Fold{}
	f.byStart[f.start] = f.last
	g.folds++
	return f.last, g.account.Take(foldBytes)
}

// absorb adds the cells of one group to another.
func (g *gatherer) absorb(to, from *gathered) error {
	to.weight += min(from.weight, math.MaxUint64-to.weight)
	if err := to.whole.Absorb(g.account, g.Spec.Kind, &from.whole); err != nil {
		return err
	}
	for _, start := range slices.Sorted(maps.Keys(from.intervals.byStart)) {
		fold, err := g.foldAt(&to.intervals, start)
		if err == nil {
			err = fold.Absorb(g.account, g.Spec.Kind, from.intervals.byStart[start])
		}
		if err != nil {
			return err
		}
	}
	if err := g.account.Take(to.counters.absorb(from.counters)); err != nil || from.earlier == nil {
		return err
	}
	earlier, err := g.earlierOf(to)
	if err != nil {
		return err
	}
	return g.absorb(earlier, from.earlier)
}

// bytes returns what the cells have counted in the account.
func (g *gathered) bytes() int {
	bytes := g.whole.Bytes() + g.counters.bytes()
	for _, fold := range g.intervals.byStart {
		bytes += foldBytes + fold.Bytes()
	}
	if g.earlier != nil {
		bytes += foldBytes + g.earlier.bytes()
	}
	return bytes
}
