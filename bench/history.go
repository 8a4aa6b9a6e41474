package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	atRestName      = "history/at-rest"
	compactName     = "history/compact"
	p99Name         = "history/p99"
	afterDeleteName = "history/after-delete"
	tenDaysName     = "history/ten-days"
	tenfoldName     = "history/tenfold"
	oneSetName      = "history/one-label-set"
	smallWriterName = "history/small-writer"
	fullDiskName    = "history/full-disk"

	// restSeconds is how long a server is left alone before its memory counts as at rest.
	restSeconds = 10
	// level is the most that a figure may grow by and still count as level.
	level = 1.5
)

func (l *lab) historyTrials() []trial {
	return []trial{
		{[]string{atRestName, compactName, p99Name, afterDeleteName}, l.weekTrial},
		{[]string{tenDaysName, tenfoldName}, l.longTrial},
		{[]string{oneSetName}, l.oneSetTrial},
		{[]string{smallWriterName}, l.smallWriterTrial},
		{[]string{fullDiskName}, l.fullDiskTrial},
	}
}

func (l *lab) week() history { return history{sets: 100, minutes: l.scaled(7 * minutesPerDay)} }

func (l *lab) weekTrial() error {
	steps := []struct {
		name string
		run  func(history, *summaryd) error
	}{{atRestName, l.atRest}, {p99Name, l.p99ByLabel}, {compactName, l.compact}, {afterDeleteName, l.afterDelete}}
	_, err := l.withSummaryd(func(s *summaryd) error {
		err := l.week().load(s.client, summaryName)
		for _, step := range steps {
			if err == nil && l.run.MatchString(step.name) {
				err = step.run(l.week(), s)
			}
		}
		return err
	})
	return err
}

func (l *lab) atRest(h history, s *summaryd) error {
	rest := time.Duration(l.scaled(restSeconds)) * time.Second
	time.Sleep(rest)
	what := fmt.Sprintf("resident memory, %v after loading %v", rest, h)
	printFigure(atRestName, what, float64(residentBytes(s.process)), 128*mebibyte, formatBytes)
	return h.checkHeld(s.client, summaryName)
}

// p99ByLabel reads from a new process, so that no cell is left in the head.
func (l *lab) p99ByLabel(h history, s *summaryd) error {
	read := func(s *summaryd) (float64, error) {
		return l.median(func() (time.Duration, error) { return h.readP99(s.client, 0) })
	}
	if err := s.restart(); err != nil {
		return err
	}
	ours, err := read(s)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("p99 by label over %v, from blocks", h)
	if l.released == "" {
		printUnjudged(p99Name, what+"; -released gives the ratio", formatSeconds(ours))
		return nil
	}
	launch := []string{filepath.Join(l.released, "summaryd"), "--max-memory", "64GiB", "--max-cells", fmt.Sprint(2 * h.cells())}
	_, err = l.withLaunched(launch, func(released *summaryd) error {
		if err := h.load(released.client, summaryName); err != nil {
			return err
		}
		awaitQuiet(released)
		theirs, err := read(released)
		if err == nil {
			printRatio(p99Name, what+", against the first release from memory", ours, theirs, 1.5, formatSeconds)
		}
		return err
	})
	return err
}

func (l *lab) compact(h history, s *summaryd) error {
	command, err := l.ours("summaryctl", "compact", "--data", s.dir)
	if err := cmp.Or(err, s.stop()); err != nil {
		return err
	}
	if _, err := runToEnd(command); err != nil {
		return err
	}
	size, err := s.fileBytes()
	if err := cmp.Or(err, s.start()); err != nil {
		return err
	}
	what := fmt.Sprintf("bytes a cell after `compact`, in a file of %s", formatBytes(float64(size)))
	printFigure(compactName, what, float64(size)/float64(h.cells()), 125, formatWhole)
	_, err = h.readP99(s.client, 0)
	return err
}

func (l *lab) afterDelete(h history, s *summaryd) error {
	if err := cmp.Or(s.writeRow(), s.remove(summaryName)); err != nil {
		return err
	}
	before := awaitQuiet(s)
	if err := s.writeRow(); err != nil {
		return err
	}
	printFigure(afterDeleteName, fmt.Sprintf("bytes written for one row, after deleting %v", h), float64(awaitQuiet(s)-before), 20_000, formatWhole)
	return nil
}

// awaitQuiet waits until the server has stopped writing, and returns how much it has written.
func awaitQuiet(s *summaryd) int {
	for {
		written := writtenBytes(s.process)
		time.Sleep(time.Second)
		if writtenBytes(s.process) == written {
			return written
		}
	}
}

// upkeep is what a long history costs, in seconds and bytes.
type upkeep struct {
	load, memory, afterKill, afterStop, lastHour float64
}

func (l *lab) upkeepOf(h history) (u upkeep, err error) {
	_, err = l.withSummaryd(func(s *summaryd) error {
		load, err := timed(func() error { return h.load(s.client, summaryName) })
		if err != nil {
			return err
		}
		u.load, u.memory = load.Seconds(), float64(peakBytes(s.process))
		afterKill, err := s.crash()
		if err != nil {
			return err
		}
		u.afterKill = afterKill.Seconds()
		u.afterStop, err = l.median(func() (time.Duration, error) {
			if err := s.stop(); err != nil {
				return 0, err
			}
			return timed(s.start)
		})
		if err := cmp.Or(err, h.checkHeld(s.client, summaryName)); err != nil {
			return err
		}
		u.lastHour, err = l.median(func() (time.Duration, error) { return h.readP99(s.client, max(0, h.minutes-60)) })
		return err
	}, "--max-memory", "128MiB")
	return u, err
}

func (l *lab) longTrial() error {
	h := history{sets: 200, minutes: l.scaled(10 * minutesPerDay)}
	usual, err := l.upkeepOf(h)
	if err != nil {
		return err
	}
	printUnjudged(tenDaysName, fmt.Sprintf("load of %v under `--max-memory 128MiB`", h), formatSeconds(usual.load))
	printFigure(tenDaysName, "peak memory", usual.memory, (2*128+256)*mebibyte, formatBytes)
	printFigure(tenDaysName, "start after `kill -9`", usual.afterKill, 2, formatSeconds)
	printFigure(tenDaysName, "start after a clean stop", usual.afterStop, 2, formatSeconds)
	if !l.run.MatchString(tenfoldName) {
		return nil
	}
	h.minutes *= growthFactor
	large, err := l.upkeepOf(h)
	if err != nil {
		return err
	}
	printUnjudged(tenfoldName, fmt.Sprintf("load of %v", h), formatSeconds(large.load))
	printRatio(tenfoldName, "peak memory, against ten days", large.memory, usual.memory, level, formatBytes)
	// This start depends on how much log the kill happened to leave, so a ratio would say little.
	printFigure(tenfoldName, "start after `kill -9`", large.afterKill, 2, formatSeconds)
	printRatio(tenfoldName, "start after a clean stop", large.afterStop, usual.afterStop, level, formatSeconds)
	printRatio(tenfoldName, "p99 by label over the last hour", large.lastHour, usual.lastHour, level, formatSeconds)
	return nil
}

func (l *lab) oneSetTrial() error {
	return cmp.Or(l.oneSet("in memory", labelled(quantileSpec)), l.oneSet("in blocks", byMinute(labelled(quantileSpec))))
}

// oneSet gives each label set a row, and reads from a new process, whose head has only the cells with no bucket.
func (l *lab) oneSet(where string, spec *summaryv1.Spec) error {
	batches := l.scaled(400)
	sets := batches * batchRows
	request := func(i int) encoded {
		column := &summaryv1.LabelColumn{Name: labelName}
		for row := range batchRows {
			column.Values = append(column.Values, host(i*batchRows+row))
		}
		batch := &summaryv1.Batch{Values: latencies()[i:][:batchRows], Labels: []*summaryv1.LabelColumn{column}}
		if spec.GetBucket() != nil {
			batch.TimesUnixMs = []int64{firstTime.UnixMilli()}
		}
		return encodeUpdate(summaryName, batch)
	}
	_, err := l.withSummary(spec, func(s *summaryd) error {
		if err := cmp.Or(s.streamEach(batches, request), s.restart()); err != nil {
			return err
		}
		read := func(rows int, where ...*summaryv1.LabelFilter) (float64, error) {
			return l.median(func() (time.Duration, error) {
				start := time.Now()
				reply, err := s.Query(s.ctx, &summaryv1.QueryRequest{Name: summaryName, Selection: &summaryv1.Selection{Where: where}})
				result, missing := onlyResult(reply)
				return time.Since(start), cmp.Or(err, missing, checkCount(result.GetCount(), rows))
			})
		}
		all, allErr := read(sets)
		one, oneErr := read(1, &summaryv1.LabelFilter{Name: labelName, Values: []string{host(sets / 2)}})
		if err := cmp.Or(allErr, oneErr); err != nil {
			return err
		}
		printRatio(oneSetName, fmt.Sprintf("one label set against all %d, %s", sets, where), one, all, 1.0/50, formatSeconds)
		return nil
	})
	return err
}

func formatWhole(figure float64) string { return fmt.Sprintf("%.0f", figure) }
