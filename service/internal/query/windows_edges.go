package query

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/service/internal/model"
)

// ErrMoved is the answer to windows that have had to move to the edges of coarser cells. Ask again.
var ErrMoved = errors.New("the windows need other cells than were selected")

// WindowsQuestion is a request for windows, with what asking has found out about the cells that are left.
type WindowsQuestion struct {
	request windows.Request
	// coarseUntil says, for a width in milliseconds, when the last time ends of which only such cells are
	// left. All time before that is treated alike, so that stretches with no rows do not count as finer.
	coarseUntil map[int64]int64
	moved       []windows.Answered
}

// NewWindowsQuestion starts on a request.
func NewWindowsQuestion(request windows.Request) *WindowsQuestion {
	q := &WindowsQuestion{request: request, coarseUntil: map[int64]int64{}}
	q.move()
	return q
}

// Query returns a query that selects the same cells. It is what other nodes are told.
func (q *WindowsQuestion) Query() *summaryv1.QueryRequest {
	selection, span := proto.CloneOf(q.request.Selection), q.span()
	selection.From, selection.To = model.Timestamp(span.From), model.Timestamp(span.To)
	request := &summaryv1.QueryRequest{Name: q.request.Name, Selection: selection}
	if q.request.Width > 0 {
		request.Interval = &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: model.Duration(q.request.Width)}}
	}
	return request
}

func (q *WindowsQuestion) span() windows.Window {
	return windows.Window{From: q.moved[0].From, To: q.moved[len(q.moved)-1].To}
}

// settle moves the windows so that they cut no cell of a view.
func (q *WindowsQuestion) settle(view *model.View) error {
	grid, selected := view.Spec.Grid, q.span()
	common := max(q.request.Width, 1)
	for _, c := range view.Coarse {
		width, until := c.Width*grid.WidthMs, grid.StartMs(c.Buckets.To)
		if known, ok := q.coarseUntil[width]; !ok || known < until {
			q.coarseUntil[width] = until
		}
		if common = commonMultiple(common, width); common > maxInterval.Milliseconds() {
			return invalid("the rollups that are left of that time have no edges in common; ask for a later range")
		}
	}
	q.move()
	if span := q.span(); span != selected && span.Length() > 0 {
		return ErrMoved
	}
	return nil
}

func (q *WindowsQuestion) move() {
	q.moved = slices.Grow(q.moved[:0], len(q.request.Windows))
	for _, asked := range q.request.Windows {
		from, fromWidth := q.floor(asked.From)
		to, toWidth := q.floor(asked.To)
		if from == to && q.request.Stretch {
			from, _ = q.floor(to - 1)
		}
		q.moved = append(q.moved, windows.Answered{Window: windows.Window{From: from, To: to}, Coarse: max(fromWidth, toWidth)})
	}
}

// floor returns the last edge, at or before a time, that cuts no coarse cell, and their width if it had to move.
func (q *WindowsQuestion) floor(ms int64) (edge, coarse int64) {
	for {
		width := int64(1)
		for cell, until := range q.coarseUntil {
			if ms < until {
				width = commonMultiple(commonMultiple(width, cell), max(q.request.Width, 1))
			}
		}
		if ms%width == 0 {
			return ms, coarse
		}
		ms, coarse = even(width).floor(ms), width
	}
}

// pieces cuts time at every edge of some windows, so that each is a run of pieces.
type pieces struct {
	// Piece i runs from edges[i] to edges[i+1].
	edges []int64
	// runs has each window's pieces, and used those that are in any.
	runs []pieceRun
	used []bool
}

type pieceRun struct{ from, to int }

func newPieces(all []windows.Answered) pieces {
	var p pieces
	for _, w := range all {
		p.edges = append(p.edges, w.From, w.To)
	}
	slices.Sort(p.edges)
	p.edges = slices.Compact(p.edges)
	p.used = make([]bool, len(p.edges)-1)
	marked := 0
	for _, w := range all {
		from, _ := slices.BinarySearch(p.edges, w.From)
		to, _ := slices.BinarySearch(p.edges, w.To)
		p.runs = append(p.runs, pieceRun{from, to})
		for marked = max(marked, from); marked < to; marked++ {
			p.used[marked] = true
		}
	}
	return p
}

// holding returns the piece that holds a time, and false if no window does.
func (p pieces) holding(ms int64) (int, bool) {
	after, _ := slices.BinarySearch(p.edges, ms+1)
	return after - 1, after > 0 && after <= len(p.used) && p.used[after-1]
}
