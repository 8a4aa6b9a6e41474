package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	yearDays = 365
	// The days for which the year keeps its minutes and its hours.
	minuteDays = 14
	hourDays   = 90
	// recentDays is a history in which both of those levels are full.
	recentDays = 100
)

// weekCost is what the year is measured against.
type weekCost struct{ duckSeconds, bytesPerDay float64 }

// routesTrial scales the routes, so that a short run still has every level.
func (l *lab) routesTrial() error {
	week := history{sets: l.scaled(routes), minutes: 7 * minutesPerDay}
	var cost weekCost
	var err error
	if cost.duckSeconds, err = l.duckP99(week); err != nil {
		return err
	}
	_, err = l.withSummary(withRollups(labelled(quantileSpec), time.Hour, day), func(s *summaryd) error {
		bytes, err := week.store(s, week.first, week.end())
		if err != nil {
			return err
		}
		cost.bytesPerDay = bytes / 7
		seconds, err := l.afterRestart(s, func() (time.Duration, error) { return week.readP99(s.client, week.first) })
		if err != nil {
			return err
		}
		what := fmt.Sprintf("p99 by route over a week of %.3g M rows, against DuckDB's `quantile_cont`", float64(week.cells()*rowsPerCell)/1e6)
		printRatio(weekName, what, seconds, cost.duckSeconds, 1.0/20, formatSeconds)
		return nil
	})
	if err != nil || !l.run.MatchString(yearName) {
		return err
	}
	return l.yearTrial(week.sets, cost)
}

// yearTrial ends at the present minute, since retention goes by the server's clock.
func (l *lab) yearTrial(sets int, week weekCost) error {
	now := int(time.Since(firstTime) / time.Minute)
	today := int(time.Now().Truncate(day).Sub(firstTime) / time.Minute)
	daysAgo := func(days int) int { return today - days*minutesPerDay }
	year := history{sets: sets, first: daysAgo(yearDays - 1), dense: daysAgo(minuteDays)}
	year.minutes = now + 1 - year.first

	spec := withRollups(labelled(quantileSpec), time.Hour, day)
	spec.Retain = durationpb.New(minuteDays * day)
	spec.Rollups[0].Retain = durationpb.New(hourDays * day)
	_, err := l.withSummary(spec, func(s *summaryd) error {
		recent, recentErr := year.store(s, daysAgo(recentDays-1), year.end())
		whole, wholeErr := year.store(s, year.first, daysAgo(recentDays-1))
		file, fileErr := s.fileBytes()
		if err := cmp.Or(recentErr, wholeErr, fileErr); err != nil {
			return err
		}
		rows := len(year.batches(year.first, year.end())) * sets * rowsPerCell
		what := fmt.Sprintf("the file, with %.3g M rows: %d a route each minute for %d days, and each %d minutes before",
			float64(rows)/1e6, rowsPerCell, minuteDays, sparseStep)
		printUnjudged(yearName, what, formatBytes(float64(file)))
		what = fmt.Sprintf("bytes for each day past %d, against a day of the week, which keeps every level", recentDays)
		printRatio(yearName, what, (whole-recent)/(yearDays-recentDays), week.bytesPerDay, 0.01, formatWhole)

		// These starts, and an end at 23:59, need the most cells that an edge can.
		ranges := []struct {
			what     string
			from, to int
		}{
			{"the whole year", year.first, year.end()},
			{"the year up to 23:59 yesterday", year.first, today - 1},
			{"88 days, from 01:00 to 23:59", daysAgo(88) + 60, today - 1},
			{"12 days, from 00:01 to 23:59", daysAgo(12) + 1, today - 1},
		}
		for _, r := range ranges {
			seconds, err := l.afterRestart(s, func() (time.Duration, error) { return year.readP99Between(s.client, r.from, r.to) })
			if err != nil {
				return fmt.Errorf("%s: %w", r.what, err)
			}
			printRatio(yearName, "p99 by route over "+r.what+", against DuckDB's week", seconds, week.duckSeconds, 1, formatSeconds)
		}
		seconds, err := l.afterRestart(s, func() (time.Duration, error) { return year.readDays(s.client, sets/2) })
		if err != nil {
			return err
		}
		printRatio(yearName, "one route's p99 for each of 365 days, against DuckDB's week", seconds, week.duckSeconds, 1, formatSeconds)
		return nil
	})
	return err
}

// afterRestart repeats a read, each time as the first of a new process.
func (l *lab) afterRestart(s *summaryd, read func() (time.Duration, error)) (seconds float64, err error) {
	return l.median(func() (time.Duration, error) {
		if err := s.restart(); err != nil {
			return 0, err
		}
		return read()
	})
}

// store sends the minutes [from, to), and returns how much of the data file all the cells then take.
func (h history) store(s *summaryd, from, to int) (bytes float64, err error) {
	if err := cmp.Or(h.send(s.client, summaryName, from, to), s.restart()); err != nil {
		return 0, err
	}
	reply, err := s.GetSummary(s.ctx, &summaryv1.GetSummaryRequest{Name: summaryName})
	return float64(reply.GetSummary().GetDiskBytes()), err
}

// readDays asks for one label set's p99 on each day of a year, and returns how long the answer took.
func (h history) readDays(c *client, set int) (time.Duration, error) {
	request := &summaryv1.QuerySeriesRequest{
		Name:      summaryName,
		Selection: &summaryv1.Selection{Where: []*summaryv1.LabelFilter{{Name: labelName, Values: []string{host(set)}}}},
		Interval:  &summaryv1.Interval{Length: &summaryv1.Interval_Duration{Duration: durationpb.New(day)}},
		Metrics:   []*summaryv1.Metric{{Figure: &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_QUANTILE, Quantile: p99}}},
	}
	start := time.Now()
	reply, err := c.QuerySeries(c.ctx, request)
	elapsed := time.Since(start)
	if err != nil {
		return 0, err
	}
	series := reply.GetSeries()
	if len(series) != 1 || len(series[0].GetPoints()) != yearDays {
		return 0, fmt.Errorf("the answer is not one series of %d points", yearDays)
	}
	for i, point := range series[0].GetPoints() {
		from := h.first + i*minutesPerDay
		truth := h.exactP99(set, from, min(from+minutesPerDay, h.end()))
		if err := checkNear(fmt.Sprintf("the p99 of day %d", i), point.GetValue(), truth, 0.0101*truth); err != nil {
			return 0, err
		}
	}
	return elapsed, nil
}

// sortedValues returns one label set's rows of the minutes [from, to).
func (h history) sortedValues(set, from, to int) (sorted []float64) {
	for _, minute := range h.batches(from, to) {
		values := h.values(minute)
		for row := set; row < len(values); row += h.sets {
			sorted = append(sorted, values[row])
		}
	}
	slices.Sort(sorted)
	return sorted
}

func (h history) exactP99(set, from, to int) float64 {
	sorted := h.sortedValues(set, from, to)
	rank := p99 * float64(len(sorted)-1)
	below := int(rank)
	return sorted[below] + (rank-float64(below))*(sorted[below+1]-sorted[below])
}
