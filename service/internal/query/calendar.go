package query

import (
	"sort"
	"time"
	_ "time/tzdata" // A machine with no zone files must answer too.

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	hourMs = 3_600_000
	dayMs  = 24 * hourMs
	// The epoch was a Thursday, this many days after a Monday.
	epochWeekday = 3
)

func newCalendar(unit summaryv1.CalendarUnit, z zone) (ruler, error) {
	switch unit {
	case summaryv1.CalendarUnit_CALENDAR_UNIT_HOUR:
		return hours{z}, nil
	case summaryv1.CalendarUnit_CALENDAR_UNIT_DAY:
		return dates{zone: z, days: 1}, nil
	case summaryv1.CalendarUnit_CALENDAR_UNIT_WEEK:
		return dates{zone: z, days: 7}, nil
	case summaryv1.CalendarUnit_CALENDAR_UNIT_MONTH:
		return dates{zone: z, months: 1}, nil
	case summaryv1.CalendarUnit_CALENDAR_UNIT_QUARTER:
		return dates{zone: z, months: 3}, nil
	case summaryv1.CalendarUnit_CALENDAR_UNIT_YEAR:
		return dates{zone: z, months: 12}, nil
	default:
		return nil, invalid("interval: %v is not a calendar unit; give an hour, day, week, month, quarter or year", unit)
	}
}

// zone relates instants to clock readings, both in milliseconds. It asks package time only for
// offsets: time.Date picks either side of a change, and ZoneBounds is inexact in future years.
type zone struct{ *time.Location }

func loadZone(name string) (zone, error) {
	location, err := time.LoadLocation(name)
	// These two are whatever the server's machine is set to.
	if err != nil || name == "Local" || name == "localtime" {
		return zone{}, invalid("unknown zone %.220q; give an IANA name, such as Europe/Berlin or UTC", name)
	}
	return zone{location}, nil
}

func (z zone) offset(t int64) int64 {
	_, seconds := time.UnixMilli(t).In(z.Location).Zone()
	return int64(seconds) * 1000
}

func (z zone) clock(t int64) int64 { return t + z.offset(t) }

// change finds the instant in (from, to] at which the offset changes. The stretch must be under two
// days long, since no zone has changed twice in that time.
func (z zone) change(from, to int64) (int64, bool) {
	old := z.offset(from)
	if z.offset(to) == old {
		return 0, false
	}
	return from + int64(sort.Search(int(to-from), func(i int) bool { return z.offset(from+int64(i)) != old })), true
}

// reach returns the first instant at which the clock shows a reading, or has jumped past it.
func (z zone) reach(reading int64) int64 {
	early := reading - dayMs
	unchanged := reading - z.offset(early)
	if at, changed := z.change(early, unchanged); changed {
		return max(at, reading-z.offset(at))
	}
	return unchanged
}

// hours start whenever the clock shows a full hour or jumps into another. So an hour that is
// repeated in autumn is two intervals.
type hours struct{ zone }

func (h hours) next(t int64) int64 {
	full := (model.FloorDiv(h.clock(t), hourMs)+1)*hourMs - h.offset(t)
	at, changed := h.change(t, full)
	switch {
	case !changed:
		return full
	case h.clock(at)%hourMs == 0, model.FloorDiv(h.clock(at), hourMs) != model.FloorDiv(h.clock(at-1), hourMs):
		return at
	default:
		return h.next(at)
	}
}

func (h hours) floor(t int64) int64 {
	// No hour lasts as long as two.
	start := h.next(t - 2*hourMs)
	for h.next(start) <= t {
		start = h.next(start)
	}
	return start
}

func (h hours) count(first, last int64) int64 {
	return (h.floor(last)-h.floor(first)+hourMs/2)/hourMs + 1
}

// dates are days or weeks, or else runs of months. One starts when the clock first reaches it, so
// it stays in one piece where the clock goes back over midnight, and a skipped day is no interval.
type dates struct {
	zone
	days, months int64
}

// number returns the place in the calendar of the interval that holds an instant.
func (d dates) number(t int64) (n int64) {
	if d.months == 0 {
		n = model.FloorDiv(model.FloorDiv(d.clock(t), dayMs)+epochWeekday, d.days)
	} else {
		year, month, _ := time.UnixMilli(d.clock(t)).UTC().Date()
		n = (int64(year)*12 + int64(month-time.January)) / d.months
	}
	if d.start(n+1) <= t {
		n++
	}
	return n
}

func (d dates) start(n int64) int64 {
	if d.months == 0 {
		return d.reach((n*d.days - epochWeekday) * dayMs)
	}
	return d.reach(time.Date(0, time.January+time.Month(n*d.months), 1, 0, 0, 0, 0, time.UTC).UnixMilli())
}

func (d dates) floor(t int64) int64 { return d.start(d.number(t)) }

func (d dates) next(t int64) int64 { return d.start(d.number(t) + 1) }

func (d dates) count(first, last int64) int64 { return d.number(last) - d.number(first) + 1 }
