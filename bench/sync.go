package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	syncRowName     = "sync/row"
	syncIdleName    = "sync/idle"
	syncFleetName   = "sync/fleet"
	syncOriginsName = "sync/origins"

	roundLimit = 16 << 10
	// syncRounds is how many rounds a median is taken of.
	syncRounds = 21
)

func (l *lab) syncTrials() []trial {
	return []trial{
		{[]string{syncRowName}, l.syncRowTrial},
		{[]string{syncIdleName}, l.syncIdleTrial},
		{[]string{syncFleetName}, l.syncFleetTrial},
		{[]string{syncOriginsName}, l.syncOriginsTrial},
	}
}

// withEdge runs work on an edge whose rounds run only on request, and its centre.
func (l *lab) withEdge(work func(edge, centre *summaryd) error) error {
	_, err := l.withSummaryd(func(centre *summaryd) error {
		_, err := l.withSummaryd(func(edge *summaryd) error { return work(edge, centre) }, "--upstream", centre.addr, "--sync-every", "1d")
		return err
	})
	return err
}

// round runs one, and returns the bytes of its messages in both directions.
func (c *client) round() (bytes float64, err error) {
	cluster := summaryv1.NewClusterServiceClient(c.conn)
	before, err := cluster.ListUpstreams(c.ctx, &summaryv1.ListUpstreamsRequest{})
	if err != nil {
		return 0, err
	}
	after, err := cluster.Sync(c.ctx, &summaryv1.SyncRequest{})
	if err != nil {
		return 0, err
	}
	was, is := before.GetUpstreams()[0], after.GetUpstreams()[0]
	if is.GetError() != "" {
		return 0, errors.New(is.GetError())
	}
	return float64(is.GetBytesSent() + is.GetBytesReceived() - was.GetBytesSent() - was.GetBytesReceived()), nil
}

// writeSets writes some rows to each of so many label sets, at one time.
func (c *client) writeSets(spec *summaryv1.Spec, sets, rows int, at time.Time) error {
	batch := &summaryv1.Batch{Labels: []*summaryv1.LabelColumn{{Name: spec.GetLabels()[0]}}}
	for i := range sets * rows {
		batch.Values = append(batch.Values, float64(1+(i*7919+int(at.UnixMilli()))%1000))
		batch.Labels[0].Values = append(batch.Labels[0].Values, fmt.Sprint("/route/", i%sets))
		if spec.GetBucket() != nil {
			batch.TimesUnixMs = append(batch.TimesUnixMs, at.UnixMilli())
		}
	}
	_, err := c.Update(c.ctx, &summaryv1.UpdateRequest{Name: summaryName, Spec: spec, Batch: batch})
	return err
}

// syncShape is a summary of so many label sets in so many minutes, or with no buckets.
type syncShape struct{ sets, minutes int }

func (s syncShape) spec() *summaryv1.Spec {
	if s.minutes == 0 {
		return labelled(quantileSpec)
	}
	return byMinute(labelled(quantileSpec))
}

func (l *lab) syncRowTrial() error {
	for _, large := range []syncShape{{100, 1000}, {100_000, 1}, {100_000, 0}} {
		small := syncShape{100, min(large.minutes, 1) * 10}
		_, smallSeconds, err := l.oneRow(small)
		if err != nil {
			return err
		}
		bytes, seconds, err := l.oneRow(large)
		if err != nil {
			return err
		}
		what := fmt.Sprintf("one new row in %d label sets and %d minutes", large.sets, large.minutes)
		printFigure(syncRowName, what, bytes, roundLimit, formatFewBytes)
		printUnjudged(syncRowName, fmt.Sprintf("its time, against %d cells", small.sets*max(small.minutes, 1)),
			formatSeconds(seconds)+" against "+formatSeconds(smallSeconds))
	}
	return nil
}

func (l *lab) oneRow(shape syncShape) (bytes, seconds float64, err error) {
	spec, now := shape.spec(), time.Now()
	err = l.withEdge(func(edge, centre *summaryd) error {
		for minute := max(shape.minutes, 1) - 1; minute >= 0; minute-- {
			if err := edge.writeSets(spec, shape.sets, 1, now.Add(-time.Duration(minute)*time.Minute)); err != nil {
				return err
			}
		}
		if err := edge.restart(); err != nil {
			return err
		}
		times := make([]time.Duration, syncRounds)
		for i := range times {
			var round float64
			if err := edge.writeSets(spec, 1, 1, now); err != nil {
				return err
			}
			if times[i], err = timed(func() (err error) { round, err = edge.round(); return err }); err != nil {
				return err
			}
			bytes = max(bytes, round)
		}
		seconds = medianOf(times, time.Duration.Seconds)
		return centre.verify(hasCount(shape.sets*max(shape.minutes, 1) + syncRounds))
	})
	return bytes, seconds, err
}

func (l *lab) syncIdleTrial() error {
	summaries := l.scaled(1000)
	return l.withEdge(func(edge, _ *summaryd) error {
		for i := range summaries {
			request := &summaryv1.UpdateRequest{Name: fmt.Sprint("s", i), Spec: byMinute(quantileSpec), Batch: &summaryv1.Batch{Values: []float64{1}}}
			if _, err := edge.Update(l.ctx, request); err != nil {
				return err
			}
		}
		_, first := edge.round()
		var bytes float64
		took, err := timed(func() (err error) { bytes, err = edge.round(); return err })
		if err = cmp.Or(first, err); err == nil {
			printFigure(syncIdleName, fmt.Sprintf("a round with no change, %d summaries (%s)", summaries, formatSeconds(took.Seconds())), bytes, roundLimit, formatFewBytes)
		}
		return err
	})
}

func formatFewBytes(bytes float64) string { return fmt.Sprintf("%.0f B", bytes) }
