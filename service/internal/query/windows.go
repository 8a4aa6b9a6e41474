package query

import (
	"context"
	"math"

	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

// slotBytes is a group's place for one piece or window.
const slotBytes = 8

// Windows is a request for windows that is valid for a spec.
type Windows struct {
	Selection
	question *WindowsQuestion
	// fill is nil if only the groups are wanted.
	fill func(context.Context, *model.View, *windows.Answer) error
}

// NewWindows checks a question against a spec.
func NewWindows(spec *model.Spec, question *WindowsQuestion, nowMs int64) (*Windows, error) {
	query, err := New(spec, question.Query(), nowMs)
	if err != nil {
		return nil, err
	}
	w := &Windows{Selection: query.Selection, question: question}
	switch request := question.request; {
	case request.Histogram:
		err = w.wantHistograms(request.Schema)
	case request.Top > 0:
		err = w.wantTops(request.Top)
	case request.Metric != nil:
		err = w.wantMetric(request.Metric)
	}
	return w, err
}

// Answer answers from a view of the cells that pass the filter, or returns ErrMoved.
func (w *Windows) Answer(ctx context.Context, view *model.View) (*windows.Answer, error) {
	answer := &windows.Answer{Known: w.known(view)}
	if w.fill == nil {
		groups, err := readGroups(ctx, w.Selection, view, func(*struct{}, model.Cell) error { return nil })
		for _, group := range groups {
			if !group.span.Empty() {
				answer.Groups = append(answer.Groups, windows.Group{Labels: w.labelMap(group.values)})
			}
		}
		return answer, err
	}
	if err := w.question.settle(view); err != nil {
		return nil, err
	}
	answer.Windows = w.question.moved
	return answer, w.fill(ctx, view, answer)
}

func (w *Windows) known(view *model.View) windows.Window {
	grid, oldest := w.Spec.Grid, view.Horizon
	known := windows.Window{From: math.MinInt64, To: w.nowMs}
	if !view.Span.Empty() {
		oldest = min(oldest, view.Span.From)
		known.To = max(known.To, grid.StartMs(view.Span.To))
	}
	if oldest != model.AllBuckets.From {
		known.From = grid.StartMs(oldest)
	}
	return known
}

// combiner says how cells add up to a T, and what a window's T gives.
type combiner[T any] struct {
	// add counts the memory that it adds to a piece.
	add func(account *budget.Account, piece *T, cell model.Cell) error
	// Either merge joins two runs of pieces, or join all the pieces of a window at once.
	merge func(a, b *T) (*T, error)
	join  func(account *budget.Account, pieces []*T) (*T, error)
	// bytes returns what add has counted for a piece.
	bytes func(piece *T) int
	// put appends a window's entry to its group. The T is nil if there are no rows.
	put func(account *budget.Account, group *windows.Group, known windows.Window, merged *T) error
}

// combine reads a view once, and gives each group an entry for each window.
func combine[T any](w *Windows, g combiner[T]) func(context.Context, *model.View, *windows.Answer) error {
	return func(ctx context.Context, view *model.View, answer *windows.Answer) error {
		cut := newPieces(answer.Windows)
		groups, err := readGroups(ctx, w.Selection, view, g.keeper(budget.Of(ctx), w.Spec.Grid, cut))
		if err != nil {
			return err
		}
		for _, group := range groups {
			if group.kept == nil {
				continue
			}
			answered := windows.Group{Labels: w.labelMap(group.values)}
			if err := g.answer(ctx, answer, cut, group.kept, &answered); err != nil {
				return err
			}
			g.release(budget.Of(ctx), group.kept)
			answer.Groups = append(answer.Groups, answered)
		}
		return nil
	}
}

// keeper returns a function that adds a cell to its group's pieces.
func (g combiner[T]) keeper(account *budget.Account, grid model.Grid, cut pieces) func(*[]*T, model.Cell) error {
	var points int64
	return func(kept *[]*T, cell model.Cell) error {
		if *kept == nil {
			if points += int64(len(cut.runs)); points > maxTotalPoints {
				return tooManyPoints(points, maxTotalPoints,
					"the read has at least %d points over all series, and the limit is %d; ask for a longer step, a shorter range or fewer series")
			}
			if err := account.Take(slotBytes * (len(cut.used) + len(cut.runs))); err != nil {
				return err
			}
			*kept = make([]*T, len(cut.used))
		}
		i, used := cut.holding(grid.StartMs(cell.Bucket))
		if !used {
			return nil
		}
		if (*kept)[i] == nil {
			if err := account.Take(foldBytes); err != nil {
				return err
			}
			(*kept)[i] = new(T)
		}
		return g.add(account, (*kept)[i], cell)
	}
}

// release lets go of a group's pieces.
func (g combiner[T]) release(account *budget.Account, kept []*T) {
	for _, piece := range kept {
		if piece != nil {
			account.Give(g.bytes(piece))
		}
	}
	clear(kept)
}

func (g combiner[T]) answer(ctx context.Context, answer *windows.Answer, cut pieces, kept []*T, group *windows.Group) (err error) {
	account := budget.Of(ctx)
	runs := slider[T]{pieces: kept, merge: g.merge, bytes: g.bytes, account: account}
	defer runs.release()
	for i, run := range cut.runs {
		var merged *T
		if g.join != nil {
			merged, err = g.join(account, kept[run.from:run.to])
		} else {
			merged, err = runs.run(run.from, run.to)
		}
		if err == nil {
			err = g.put(account, group, answer.Windows[i].Intersect(answer.Known), merged)
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
