package promapi

import (
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/windows"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// defaultSubqueryStep is Prometheus's.
const defaultSubqueryStep = int64(time.Minute / time.Millisecond)

// steps are the times at which an expression is evaluated, in Unix milliseconds.
type steps struct{ first, step, count int64 }

func stepsBetween(first, end, step int64) steps {
	if end < first {
		return steps{first, step, 0}
	}
	return steps{first, step, (end-first)/step + 1}
}

func (s steps) at(i int) int64 { return s.first + int64(i)*s.step }

func (s steps) last() int64 { return s.at(int(s.count) - 1) }

// modified applies the modifiers @ and offset.
func (s steps) modified(at *int64, offset time.Duration) steps {
	if at != nil {
		s.first, s.count = *at, min(s.count, 1)
	}
	s.first -= offset.Milliseconds()
	return s
}

// inside returns the steps of a subquery's expression, as the engine will choose them.
func (s steps) inside(subquery *parser.SubqueryExpr) steps {
	s = s.modified(subquery.Timestamp, subquery.OriginalOffset)
	step := subquery.Step.Milliseconds()
	if step == 0 {
		step = defaultSubqueryStep
	}
	if s.count == 0 {
		return s
	}
	return stepsBetween(floor(s.first-subquery.Range.Milliseconds(), step)+step, s.last(), step)
}

func (s steps) check() error {
	switch {
	case s.count > windows.Max:
		return badData("%d steps are over the limit of %d; ask for a longer step or a shorter range", s.count, windows.Max)
	case s.first < minTime || s.first > maxTime || s.last() > maxTime:
		return badData("times must lie in the years 100 to 9899")
	default:
		return nil
	}
}

// lag bounds how far a step lies past a multiple of a width. It is 0 only if each is one.
func (s steps) lag(width int64) int64 {
	common := outlier.CellWidth(s.step, width) // Their greatest common divisor.
	return width - common + s.first - floor(s.first, common)
}

func floor(ms, width int64) int64 { return ms - (ms%width+width)%width }

func ceil(ms, width int64) int64 { return -floor(-ms, width) }

func nearest(ms, width int64) int64 { return floor(ms+width/2, width) }

func lengthText(ms int64) string { return printable.Duration(time.Duration(ms) * time.Millisecond) }

func timeText(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }
