package outlier

import (
	"cmp"
	"errors"
	"iter"
	"slices"
)

// Span is the times from From up to, and not including, To.
type Span struct{ From, To int64 }

// Detector applies one rule to any number of series that share a range. It never changes, and may be
// used concurrently.
type Detector struct {
	rule  Rule
	whole Span
	// starts holds the start of every window to judge.
	starts Span
	// now is the first time that is not over, and elapsed is the share of it that is.
	now     int64
	elapsed float64
}

// New returns a detector for the windows that lie wholly in a range: the time for which there is
// data, so that a series with no cell there had no rows.
func New(rule Rule, whole Span) (*Detector, error) {
	if err := rule.Validate(); err != nil {
		return nil, err
	}
	if whole.From < -maxTime || whole.From > whole.To || whole.To > maxTime {
		return nil, errors.New("the range must run forward, and lie within 2^60 of 0")
	}
	return &Detector{rule: rule, whole: whole, starts: Span{whole.From + rule.lead(), whole.To - rule.Window + 1}, now: maxTime}, nil
}

// Starting returns a detector that reports only the windows that start in a span. Baselines stay
// as they are.
func (d *Detector) Starting(span Span) *Detector {
	narrowed, to := *d, min(span.To, d.starts.To)
	narrowed.starts = Span{max(min(span.From, to), d.starts.From), to}
	return &narrowed
}

// AsOf returns a detector for a clock that has run through a share, above 0 and up to 1, of the
// unit of time now. A window that reaches that unit is still filling, so it can be a rise but not a
// fall. Where the range ends with that unit, the baseline Overall counts only the share of its length.
func (d *Detector) AsOf(now int64, elapsed float64) *Detector {
	live := *d
	live.now, live.elapsed = min(max(now, -maxTime), maxTime), elapsed
	if d.rule.Direction == Down {
		live.starts.To = min(d.starts.To, live.firstUnfinished())
	}
	return &live
}

// firstUnfinished returns the earliest time at which a window that is not over could start.
func (d *Detector) firstUnfinished() int64 { return d.now - d.rule.Window + 1 }

// length returns how much of the range has had time to fill.
func (d *Detector) length() float64 {
	if d.whole.To-1 == d.now {
		return float64(d.now-d.whole.From) + d.elapsed
	}
	return float64(d.whole.To - d.whole.From)
}

// Judges reports whether any window of a series has enough rows and a baseline. If none has, finding
// no episode says nothing about the series.
func (d *Detector) Judges(cells []Cell) bool {
	for s := range d.stretches(d.inOrder(cells)) {
		if s.judged() {
			return true
		}
	}
	return false
}

// Covered returns the time from the first window that can be judged to the end of the last, or
// false if the range has room for none.
func (d *Detector) Covered() (Span, bool) {
	first := roundUp(d.starts.From, d.rule.Slide)
	if first >= d.starts.To {
		return Span{}, false
	}
	last := roundUp(d.starts.To, d.rule.Slide) - d.rule.Slide
	return Span{first, last + d.rule.Window}, true
}

// inOrder returns the cells that lie in the range, by time. It leaves the caller's as they are.
func (d *Detector) inOrder(cells []Cell) []Cell {
	byTime := func(a, b Cell) int { return cmp.Compare(a.At, b.At) }
	if !slices.IsSortedFunc(cells, byTime) {
		cells = slices.Clone(cells)
		slices.SortFunc(cells, byTime)
	}
	from, _ := slices.BinarySearchFunc(cells, Cell{At: d.whole.From}, byTime)
	to, _ := slices.BinarySearchFunc(cells, Cell{At: d.whole.To}, byTime)
	return cells[from:to]
}

// stretches yields, in order, the windows that can be judged, cut wherever a cell enters or leaves
// the window or its baseline's span.
func (d *Detector) stretches(cells []Cell) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		if len(cells) == 0 {
			return
		}
		rule := &d.rule
		window, usual := slider{cells: cells}, slider{cells: cells}
		spanFrom, spanTo := rule.span()
		if rule.Baseline == Overall {
			usual.moveTo(d.whole.From, d.whole.To)
		}
		for start := roundUp(max(d.starts.From, cells[0].At-rule.Window+1), rule.Slide); start < d.starts.To; {
			slack := min(window.slideTo(start, start+rule.Window), d.starts.To-1-start)
			value, judged := window.measure(rule.Measure)
			judged = judged && window.rows >= rule.MinCount
			if judged && rule.Baseline != Overall {
				slack = min(slack, usual.slideTo(start+spanFrom, start+spanTo))
			}
			s := stretch{detector: d, start: start, windows: slack/rule.Slide + 1, value: value}
			if judged {
				s.usual, judged = usual.measure(rule.Measure)
			}
			if judged && !yield(s) {
				return
			}
			start += s.windows * rule.Slide
		}
	}
}

// roundUp returns the first multiple of step that is at least t.
func roundUp(t, step int64) int64 { return t + (step-t%step)%step }
