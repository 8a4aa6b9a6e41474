package chart

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	day          = 24 * time.Hour
	maxTimeSteps = 9
)

// timeUnit is a family of steps between ticks. The detail is written only where it changes.
type timeUnit struct {
	// length is nominal for a day or more.
	length        time.Duration
	multiples     []int
	label, detail string
	// floor returns the start of the step of n units in which t lies.
	floor func(t time.Time, n int) time.Time
}

var timeUnits = []timeUnit{
	{time.Millisecond, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}, "15:04:05.000", "2 Jan 2006", floorBy(time.Millisecond)},
	{time.Second, []int{1, 2, 5, 10, 15, 30}, "15:04:05", "2 Jan 2006", floorBy(time.Second)},
	{time.Minute, []int{1, 2, 5, 10, 15, 30, 60}, "15:04", "2 Jan 2006", floorBy(time.Minute)},
	{time.Hour, []int{2, 3, 6, 12}, "15:04", "2 Jan 2006", func(t time.Time, n int) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour()/n*n, 0, 0, 0, t.Location())
	}},
	{day, []int{1, 2, 7, 14}, "2 Jan", "2006", func(t time.Time, n int) time.Time {
		// Go counts from a Monday, so weeks start on one.
		date := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Truncate(time.Duration(n) * day)
		return midnight(date.Year(), date.Month(), date.Day(), t.Location())
	}},
	{31 * day, []int{1, 2, 3, 6}, "Jan", "2006", func(t time.Time, n int) time.Time {
		return midnight(t.Year(), time.Month(int(t.Month()-1)/n*n+1), 1, t.Location())
	}},
	{366 * day, []int{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000}, "2006", "", func(t time.Time, n int) time.Time {
		return midnight(t.Year()/n*n, time.January, 1, t.Location())
	}},
}

func floorBy(unit time.Duration) func(time.Time, int) time.Time {
	return func(t time.Time, n int) time.Time {
		_, seconds := t.Zone()
		offset := time.Duration(seconds) * time.Second
		return t.Add(offset).Truncate(time.Duration(n) * unit).Add(-offset)
	}
}

// midnight returns the start of a day, which is an hour late where the clocks skip 00:00.
func midnight(year int, month time.Month, date int, zone *time.Location) time.Time {
	t := time.Date(year, month, date, 0, 0, 0, 0, zone)
	if t.Day() != date {
		return t.Add(time.Hour)
	}
	return t
}

func millis(t *timestamppb.Timestamp) float64 { return float64(t.AsTime().UnixMilli()) }

// timeScale returns a scale of Unix milliseconds, with ticks at round times of the zone. They are
// no closer than finest, so that a series of days gets no ticks at noon.
func timeScale(from, to, finest float64, zone *time.Location) scale {
	s := scale{from: from, to: to, timed: true, caption: "time (" + zone.String() + ")"}
	// The allowance is for a day of 25 hours.
	unit, n, step := timeStep(max((to-from)/maxTimeSteps, min(finest*0.9, (to-from)/2)))
	previous := ""
	// Probing at half steps finds every tick, however long the months and days are.
	for probe := from; probe < to+step; probe += step / 2 {
		t := unit.floor(time.UnixMilli(int64(probe)).In(zone), n)
		at := float64(t.UnixMilli())
		if at < from || at > to || len(s.ticks) > 0 && at <= s.ticks[len(s.ticks)-1].at {
			continue
		}
		next := tick{at: at, label: t.Format(unit.label)}
		if detail := t.Format(unit.detail); detail != previous {
			next.detail, previous = detail, detail
		}
		s.ticks = append(s.ticks, next)
	}
	return s
}

// timeStep returns the first step of at least so many milliseconds.
func timeStep(least float64) (unit timeUnit, n int, step float64) {
	for _, unit = range timeUnits {
		for _, n = range unit.multiples {
			if step = float64(n) * float64(unit.length.Milliseconds()); step >= least {
				return unit, n, step
			}
		}
	}
	return unit, n, step
}
