package query

import (
	"context"
	"iter"
	"slices"

	"github.com/summaryd/summaryd/service/internal/model"
)

// maxSideBySide bounds the origins that are read at once, since each holds blocks open.
const maxSideBySide = 16

// leadingLabels returns for how many of the spec's first labels each group has one value, so that a view
// can be read in runs that agree on them. It is 0 for a view that cannot.
func (s Selection) leadingLabels(view *model.View) (leading int) {
	if view.Origins > 1 && (!view.SideBySide || view.Origins > maxSideBySide) {
		return 0
	}
	isFixed := func(where model.LabelFilter) bool {
		return where.Label == leading && where.Match == nil && len(where.Values) == 1
	}
	for slices.Contains(s.By, leading) || slices.ContainsFunc(s.Filter.Where, isFixed) {
		leading++
	}
	return leading
}

// eachInRuns is View.Each, but gives together the cells of all origins that agree on so many leading
// labels. Within such a run their order is the same, so they merge to the same sketch.
func eachInRuns(ctx context.Context, view *model.View, leading int, yield func(model.Cell, model.Span) error) error {
	if leading == 0 || view.Origins < 2 {
		return view.Each(ctx, yield)
	}
	var open []*cursor
	defer func() {
		for _, c := range open {
			c.stop()
		}
	}()
	err := view.Parts(func(part model.Part) error {
		c := newCursor(ctx, model.Holding{Parts: []model.Part{part}}.View(), leading)
		open = append(open, c)
		return c.advance()
	})
	for err == nil {
		// A cursor that has ended has stopped itself.
		if open = slices.DeleteFunc(open, func(c *cursor) bool { return !c.more }); len(open) == 0 {
			break
		}
		err = nextRun(open, yield)
	}
	return err
}

func nextRun(open []*cursor, yield func(model.Cell, model.Span) error) error {
	run := model.LastLabelSet
	for _, c := range open {
		run = min(run, c.run)
	}
	for _, c := range open {
		for c.more && c.run == run {
			if err := yield(c.cell, c.buckets); err != nil {
				return err
			}
			if err := c.advance(); err != nil {
				return err
			}
		}
	}
	return nil
}

// cursor reads a view one cell at a time.
type cursor struct {
	next    func() (model.Cell, model.Span, bool)
	stop    func()
	leading int
	err     error

	// While there is more, these are the next cell, its buckets and its leading labels.
	more    bool
	cell    model.Cell
	buckets model.Span
	run     model.LabelSet
}

func newCursor(ctx context.Context, view *model.View, leading int) *cursor {
	c := &cursor{leading: leading}
	c.next, c.stop = iter.Pull2(func(pass func(model.Cell, model.Span) bool) {
		c.err = view.Each(ctx, func(cell model.Cell, buckets model.Span) error {
			if !pass(cell, buckets) {
				return context.Canceled
			}
			return nil
		})
	})
	return c
}

func (c *cursor) advance() error {
	c.cell, c.buckets, c.more = c.next()
	c.run = c.cell.Labels.Leading(c.leading)
	return c.err
}
