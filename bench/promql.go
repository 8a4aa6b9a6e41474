package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/internal/printable"
)

const (
	promWeekName = "promql/week"
	promYearName = "promql/year"

	// promError is a default sketch's, and that of Prometheus's finest buckets.
	promError = 0.0128
)

func (l *lab) promQLTrials() []trial {
	return []trial{{[]string{promWeekName, promYearName}, l.promQLTrial}}
}

// promQLTrial reads the last week of a year, and then all of it. Retention goes by the server's clock.
func (l *lab) promQLTrial() error {
	today := int(time.Now().Truncate(day).Sub(firstTime) / time.Minute)
	week := history{sets: l.scaled(routes), first: today - 7*minutesPerDay, minutes: 7 * minutesPerDay}
	week.dense = week.first
	year := history{sets: week.sets, first: today - yearDays*minutesPerDay, minutes: yearDays * minutesPerDay, dense: week.first}

	spec := withRollups(labelled(quantileSpec), time.Hour, day)
	spec.Retain = durationpb.New(minuteDays * day)
	spec.Rollups[0].Retain = durationpb.New(hourDays * day)
	_, err := l.withSummaryd(func(s *summaryd) error {
		if err := s.create(summaryName, spec); err != nil {
			return err
		}
		if _, err := week.store(s, week.first, week.end()); err != nil {
			return err
		}
		ours, weekSeries, err := l.panel(s, week, time.Hour)
		if err != nil {
			return err
		}
		what := fmt.Sprintf("p99 of %d routes for each hour of a week, against `summaryctl series`", week.sets)
		printRatio(promWeekName, what, ours, weekSeries, 3, formatSeconds)
		if !l.run.MatchString(promYearName) {
			return nil
		}
		if _, err := year.store(s, year.first, week.first); err != nil {
			return err
		}
		ours, yearSeries, err := l.panel(s, year, day)
		if err != nil {
			return err
		}
		printRatio(promYearName, "the same for each day of a year, against the week's `summaryctl series`", ours, weekSeries, 3, formatSeconds)
		printRatio(promYearName, "the same, against `summaryctl series` of the year", ours, yearSeries, 3, formatSeconds)
		return nil
	}, "--http", "127.0.0.1:0")
	return err
}

// panel times the p99 of each label set at each step, by PromQL and by summaryctl.
func (l *lab) panel(s *summaryd, h history, step time.Duration) (promQL, series float64, err error) {
	promQL, promErr := l.afterRestart(s, func() (time.Duration, error) { return h.queryRange(s, step) })
	series, seriesErr := l.afterRestart(s, func() (time.Duration, error) {
		command, err := l.ours("summaryctl", "series", summaryName, "--addr", s.addr, "--metric", "p99", "--by", labelName, "--csv",
			"--interval", printable.Duration(step), "--from", startOf(h.first).Format(time.RFC3339), "--to", startOf(h.end()).Format(time.RFC3339))
		if err != nil {
			return 0, err
		}
		run, err := runToEnd(command)
		return run.elapsed, cmp.Or(err, checkCount(uint64(bytes.Count(run.output, []byte("\n"))), 1+h.sets*h.steps(step)))
	})
	return promQL, series, cmp.Or(promErr, seriesErr)
}

func (h history) steps(step time.Duration) int { return h.minutes / int(step/time.Minute) }

// queryRange returns how long the whole reply took to arrive.
func (h history) queryRange(s *summaryd, step time.Duration) (time.Duration, error) {
	form := url.Values{
		"query": {fmt.Sprintf("histogram_quantile(%v, sum by (%s) (rate(%s[%s])))", p99, labelName, summaryName, printable.Duration(step))},
		"start": {startOf(h.first).Add(step).Format(time.RFC3339)}, "end": {startOf(h.end()).Format(time.RFC3339)}, "step": {printable.Duration(step)},
	}
	start := time.Now()
	response, err := http.PostForm("http://"+s.httpAddr+"/api/v1/query_range", form)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	elapsed := time.Since(start)
	return elapsed, cmp.Or(err, h.checkMatrix(body, step))
}

// checkMatrix checks that every point is there, and those of one label set against its rows.
func (h history) checkMatrix(body []byte, step time.Duration) error {
	var reply struct {
		Data struct {
			Result []struct{ Values [][2]json.Number }
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil || len(reply.Data.Result) != h.sets {
		return fmt.Errorf("the reply does not have %d series of numbers: %.300s", h.sets, body)
	}
	for _, series := range reply.Data.Result {
		if err := checkCount(uint64(len(series.Values)), h.steps(step)); err != nil {
			return err
		}
	}
	set, minutes := h.sets/2, int(step/time.Minute)
	for i, point := range reply.Data.Result[set].Values {
		from := h.first + i*minutes
		sorted := h.sortedValues(set, from, from+minutes)
		// Prometheus takes the value at rank qn, or either of two where that is whole.
		rank := p99 * float64(len(sorted))
		low, high := sorted[int(rank-1e-6)]*(1-promError), sorted[int(rank+1e-6)]*(1+promError)
		if value, err := point[1].Float64(); err != nil || value < low || value > high {
			return fmt.Errorf("the p99 of step %d is %s; want %g to %g", i, point[1], low, high)
		}
	}
	return nil
}
