package dashboard

import (
	"cmp"
	"slices"
	"time"

	"github.com/summaryd/summaryd/internal/printable"
)

// fittingPoints is the most that a series has unless the reader chooses its interval.
const fittingPoints = 400

var roundIntervals = []time.Duration{
	time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day, 7 * day, 30 * day, 90 * day, 365 * day,
}

// calendarUnits stand in for the round intervals that are about as long.
var calendarUnits = map[time.Duration]string{7 * day: "week", 30 * day: "month", 90 * day: "quarter", 365 * day: "year"}

func (p *summaryPage) leastInterval() time.Duration {
	return p.span.To.Sub(p.span.From) / fittingPoints
}

// fittingLength returns a round multiple of a bucket that cuts the range into a readable number of parts.
func (p *summaryPage) fittingLength(bucket time.Duration) time.Duration {
	least := p.leastInterval()
	if least <= bucket {
		return bucket
	}
	for _, length := range roundIntervals {
		if length >= least && min(length, day)%bucket == 0 {
			return length
		}
	}
	return least.Truncate(bucket) + bucket
}

// fittingInterval is fittingLength as it would be typed, or "" for one bucket.
func (p *summaryPage) fittingInterval() string {
	length := p.fittingLength(p.bucket())
	switch {
	case length == p.bucket():
		return ""
	case day%p.bucket() != 0:
		return printable.Duration(length)
	default:
		return cmp.Or(calendarUnits[length], printable.Duration(length))
	}
}

// rollupIntervals returns a fitting multiple of each width that an origin has rollups of, shortest first.
func (p *summaryPage) rollupIntervals() (lengths []time.Duration) {
	for _, origin := range p.summary.GetOrigins() {
		for _, rollup := range origin.GetRollups() {
			width := rollup.AsDuration()
			lengths = append(lengths, p.leastInterval().Truncate(width)+width)
		}
	}
	slices.Sort(lengths)
	return slices.Compact(lengths)
}
