package rows

import (
	"cmp"
	"time"
)

const (
	// jitterMs is how far the rows of a log may be out of order.
	jitterMs = 60_000
	// longestWait is how much text may wait for the end of a repeated hour.
	longestWait = 8 << 20
)

var errRepeatedClock = ambiguity{optionErrorf("was shown twice by the clocks of that {zone}, and the rows' order does not tell which is meant; " +
	"write times with their offset, or give a {zone} with a fixed one, such as Etc/GMT-1 for +01:00")}

// pass is which of the two moments a time in a repeated hour stands for.
type pass int

const (
	unknownPass pass = iota
	firstPass
	secondPass
)

// timeOrder is the watcher of a column whose times lack a year, or may fall in the hour that a
// zone's clocks repeat.
type timeOrder struct {
	syntax syntax
	column column
	times  timeReader

	years  timeline[int]
	passes timeline[pass]

	// calendar reads each time in one leap year. lastDay is the last of those, and wentBack its direction.
	calendar timeReader
	lastDay  time.Time
	wentBack bool

	// last is the last row whose moment is known, if hasLast is set.
	last    int64
	hasLast bool
	// trend is the number of steps forward less the number back.
	trend int
	run   *repeatedRun
	// lastPass is the last one that was set.
	lastPass pass
}

// repeatedRun is successive rows in a repeated hour that are not yet placed. Its times are of the first pass.
type repeatedRun struct {
	line, rows, bytes int
	first, last       int64
	shift             int64
	// backs and forwards are the lines that step by more than jitter. Two of each are enough to know.
	backs, forwards []int
	lastLine        int
}

func newTimeOrder(r *Reader, c column) *timeOrder {
	o := &timeOrder{syntax: r.blocks.syntax, column: r.layout.prepare(c), times: newTimeReader(r, c)}
	o.calendar = o.times
	o.calendar.zone = nil
	o.calendar.year = 2000
	o.years.set(0, o.times.year)
	return o
}

func (o *timeOrder) undecided() int {
	if o.run == nil {
		return 0
	}
	return o.run.line
}

func (o *timeOrder) watch(b block) {
	if len(b.text) == 0 {
		o.endRun(0, false)
	}
	for r, err := range records(o.syntax, b) {
		if err != nil {
			continue
		}
		field, _ := o.column.read(r)
		if o.times.year != 0 {
			o.followYear(r.line, field)
		}
		if o.run != nil {
			o.run.bytes += len(r.text)
		}
		switch ms, err := o.times.parse(field); {
		case err != nil:
		case o.times.repeatMs == 0:
			o.endRun(ms, true)
			o.step(ms)
		default:
			o.addRepeated(r.line, ms, o.times.repeatMs)
		}
		if o.run != nil && o.run.bytes > longestWait {
			o.endRun(0, false)
		}
	}
}

// followYear takes a step back of over half a year for New Year. A step from January to December
// is a late row, or a file with the newest first, only if it is short and there is cause to think so.
func (o *timeOrder) followYear(line int, field []byte) {
	const day, halfYear, nearlyYear = 24 * time.Hour, 183 * 24 * time.Hour, 335 * 24 * time.Hour
	ms, err := o.calendar.parse(field)
	if err != nil || !o.calendar.lackedYear {
		return
	}
	now, year := time.UnixMilli(ms), o.times.year
	switch step := now.Sub(cmp.Or(o.lastDay, now)); {
	case step < -halfYear:
		year++
	case step > nearlyYear && o.wentBack, step > 365*day:
		year--
	case step != 0:
		o.wentBack = step < -time.Hour
	}
	o.lastDay = now
	if year != o.times.year {
		o.times.setYear(year)
		o.years.set(line, year)
	}
}

func (o *timeOrder) step(ms int64) {
	if o.hasLast {
		o.trend += cmp.Compare(ms, o.last)
	}
	o.last = ms
	o.hasLast = true
}

func (o *timeOrder) setPass(line int, p pass) {
	if p != o.lastPass {
		o.passes.set(line, p)
		o.lastPass = p
	}
}

func (o *timeOrder) addRepeated(line int, ms, shift int64) {
	if run := o.run; run != nil && abs(ms-run.first) >= shift {
		o.endRun(ms, true)
	}
	if run := o.run; run != nil {
		o.trend += cmp.Compare(ms, run.last)
		switch {
		case ms < run.last-jitterMs && len(run.backs) < 2:
			run.backs = append(run.backs, line)
		case ms > run.last+jitterMs && len(run.forwards) < 2:
			run.forwards = append(run.forwards, line)
		}
		run.last = ms
		run.lastLine = line
		run.rows++
		return
	}
	switch o.passAfterLast(ms, shift) {
	case firstPass:
		o.setPass(line, firstPass)
		o.step(ms)
	case secondPass:
		o.setPass(line, secondPass)
		o.step(ms + shift)
	default:
		o.run = &repeatedRun{line: line, rows: 1, first: ms, last: ms, shift: shift}
		if o.hasLast {
			o.trend += cmp.Compare(ms, o.last)
		}
	}
}

// passAfterLast places a row with no look at those after it, as a live log needs.
func (o *timeOrder) passAfterLast(ms, shift int64) pass {
	between := o.hasLast && ms < o.last && o.last < ms+shift
	switch {
	case o.hasLast && abs(ms-o.last) <= jitterMs:
		return firstPass
	case o.hasLast && abs(ms+shift-o.last) <= jitterMs:
		return secondPass
	case ms+shift > time.Now().UnixMilli()+jitterMs && ms < time.Now().UnixMilli()+jitterMs:
		return firstPass
	// Only one of the two keeps the rows in order.
	case between && o.trend > 0:
		return secondPass
	case between && o.trend < 0:
		return firstPass
	default:
		return unknownPass
	}
}

// endRun places the waiting rows, given the moment of the next row if there is one. The clocks went
// back where the rows turn, if they do so just once.
func (o *timeOrder) endRun(next int64, hasNext bool) {
	run := o.run
	if run == nil {
		return
	}
	o.run = nil
	trend := o.trend
	if hasNext {
		trend += cmp.Compare(next, run.last)
	}
	// In a file with the newest first, everything is the other way round.
	before, after, turns, sign := firstPass, secondPass, run.backs, int64(1)
	first, last := run.first, run.last+run.shift
	if trend < 0 {
		before, after, turns, sign = secondPass, firstPass, run.forwards, -1
		first, last = run.first+run.shift, run.last
	}
	// Hourly rows show the turn as one time twice.
	if run.rows == 2 && run.first == run.last && (o.hasLast && sign*(first-o.last) == run.shift || hasNext && sign*(next-last) == run.shift) {
		turns = []int{run.lastLine}
	}
	inOrder := trend != 0 && (!o.hasLast || sign*(first-o.last) >= -jitterMs) && (!hasNext || sign*(next-last) >= -jitterMs)
	switch {
	case inOrder && len(turns) == 1:
		o.setPass(run.line, before)
		o.setPass(turns[0], after)
	case inOrder && len(turns) == 0 && !o.hasLast && hasNext && abs(next-last) <= jitterMs:
		o.setPass(run.line, after)
	default:
		o.setPass(run.line, unknownPass)
		o.hasLast = false
		return
	}
	o.last = last
	o.hasLast = true
}

func abs(n int64) int64 { return max(n, -n) }
