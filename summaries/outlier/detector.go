package outlier

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"
)

// Span is the times from From up to, and not including, To.
type Span struct{ From, To int64 }

// shared returns the length of the time that lies in both.
func (s Span) shared(other Span) int64 { return max(0, min(s.To, other.To)-max(s.From, other.From)) }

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
	// A window can be a fall only if it ends by settled, and a rise only if it starts at firstRise or later.
	settled, firstRise int64
	// silence is no part of a baseline.
	silence Span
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
	starts := Span{whole.From + rule.lead(), whole.To - rule.Window + 1}
	return &Detector{rule: rule, whole: whole, starts: starts, now: maxTime, settled: maxTime, firstRise: -maxTime}, nil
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
	live.settle(live.now)
	return &live
}

// Live returns a detector for what goes on now, made by AsOf from one whose range ends with the unit now.
// It judges the windows that reach past the time since, up to the oldest that holds now: later ones
// have only a part of its rows. A fall must end by the time settled, and the newest window that does is
// judged for one even if it ended earlier, so that no fall passes unseen between two looks.
func (d *Detector) Live(since, settled int64) *Detector {
	live, rule := *d, d.rule
	live.starts.To = min(roundUp(d.now-rule.Window+1, rule.Slide), d.now) + 1
	live.settle(min(max(settled, -maxTime), d.now))
	live.firstRise = min(max(since, -maxTime), d.now) - rule.Window + 1
	first := live.firstRise
	if rule.Direction != Up {
		first = min(first, roundUp(live.firstUnfinished(), rule.Slide)-rule.Slide)
	}
	live.starts.From = max(d.starts.From, first)
	return &live
}

func (d *Detector) settle(settled int64) {
	d.settled = settled
	if d.rule.Direction == Down {
		d.starts.To = min(d.starts.To, d.firstUnfinished())
	}
}

// Without returns a detector for which a time in the range, in which no series has a cell, is no part of
// any baseline. That changes those of Count and Sum, which are spread over their spans.
func (d *Detector) Without(silence Span) *Detector {
	without := *d
	if d.rule.Measure != Mean {
		without.silence = silence
	}
	return &without
}

// firstUnfinished returns the earliest time at which a window that cannot be a fall could start.
func (d *Detector) firstUnfinished() int64 { return d.settled - d.rule.Window + 1 }

// spanLength returns how much of the range the baseline of the window at a start is taken from.
func (d *Detector) spanLength(start int64) int64 {
	span := d.whole
	if d.rule.Baseline != Overall {
		from, to := d.rule.span()
		span = Span{max(start+from, d.whole.From), start + to}
	}
	return span.To - span.From - span.shared(d.silence)
}

// length returns how much of the range has had time to fill.
func (d *Detector) length() float64 {
	if d.whole.To-1 == d.now && d.silence.shared(Span{d.now, d.now + 1}) == 0 {
		return float64(d.spanLength(0)-1) + d.elapsed
	}
	return float64(d.spanLength(0))
}

// untilBend returns how much further than a start windows can go while spanLength keeps its slope.
func (d *Detector) untilBend(start int64) int64 {
	slack := int64(math.MaxInt64)
	from, to := d.rule.span()
	for _, edge := range [...]int64{d.whole.From, d.silence.From, d.silence.To} {
		for _, bend := range [...]int64{edge - from, edge - to} {
			if bend > start {
				slack = min(slack, bend-start)
			}
		}
	}
	return slack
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

// Needs returns the times whose cells can change a verdict: those of the baselines, and those of the windows.
func (d *Detector) Needs() (baselines, windows Span) {
	windows, ok := d.Covered()
	if !ok {
		return Span{}, Span{}
	}
	if d.rule.Baseline == Overall {
		return d.whole, windows
	}
	from, to := d.rule.span()
	return Span{windows.From + from, windows.To - d.rule.Window + to}, windows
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
		hasSilence := d.silence.From < d.silence.To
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
			if hasSilence {
				slack = min(slack, d.untilBend(start))
			}
			s := stretch{detector: d, start: start, windows: slack/rule.Slide + 1, value: value}
			start += s.windows * rule.Slide
			if judged {
				s.usual, judged = usual.measure(rule.Measure)
			}
			if hasSilence {
				s = s.where(s.hasSpan)
			}
			if judged && s.windows > 0 && !yield(s) {
				return
			}
		}
	}
}

// roundUp returns the first multiple of step that is at least t.
func roundUp(t, step int64) int64 { return t + (step-t%step)%step }
