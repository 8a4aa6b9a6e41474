package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

const (
	liveSets  = 200
	fleetRuns = 75 * time.Second
	// olderMinutes is what each edge holds before the clock starts.
	olderMinutes = 10
)

// withInnerEdge runs work on an edge inside this process, with no disk. It pushes what is left at its end.
func (l *lab) withInnerEdge(centre *summaryd, work func(*client) error) (err error) {
	edge, err := service.Open(service.Config{InMemory: true, Sync: service.SyncConfig{Upstreams: []string{centre.addr}, Drain: patience}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, edge.Close()) }()
	conn, err := edge.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(&client{summaryv1.NewSummaryServiceClient(conn), l.ctx, conn})
}

func (l *lab) syncFleetTrial() error {
	command, err := l.ours("summaryd")
	if err != nil {
		return err
	}
	edges, spec := l.scaled(100), withRollups(labelled(quantileSpec), time.Hour, day)
	var (
		rows    atomic.Int64
		longest time.Duration
		lags    = make([]time.Duration, edges)
	)
	start := time.Now()
	cpu, err := l.withLaunched([]string{"env", "GOMAXPROCS=1", command.Path}, func(centre *summaryd) error {
		var fleet errgroup.Group
		for i := range edges {
			fleet.Go(func() error {
				time.Sleep(service.DefaultSyncEvery * time.Duration(i) / time.Duration(edges))
				return l.withInnerEdge(centre, func(edge *client) (err error) {
					lags[i], err = edge.live(spec, &rows)
					return err
				})
			})
		}
		ended := make(chan error, 1)
		go func() { ended <- fleet.Wait() }()
		for len(ended) == 0 {
			wait, err := timed(func() error { return centre.writeSets(spec, 1, 1, time.Now()) })
			if err != nil {
				return errors.Join(err, <-ended)
			}
			rows.Add(1)
			longest = max(longest, wait)
			time.Sleep(4 * smallPause)
		}
		return cmp.Or(<-ended, centre.verify(hasCount(int(rows.Load()))))
	})
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%d edges of %d label sets, with rollups: ", edges, liveSets)
	printFigure(syncFleetName, what+"the centre's share of its one core", cpu.Seconds()/time.Since(start).Seconds(), 1, func(x float64) string { return fmt.Sprintf("%.2f", x) })
	printFigure(syncFleetName, "the longest lag of any edge", slices.Max(lags).Seconds(), 2*service.DefaultSyncEvery.Seconds(), formatSeconds)
	printFigure(syncFleetName, "the longest write to the same summary at the centre", longest.Seconds(), 0.25, formatSeconds)
	return nil
}

// live writes to every label set every few seconds, and returns the longest lag that it saw.
func (c *client) live(spec *summaryv1.Spec, rows *atomic.Int64) (lag time.Duration, err error) {
	const rowsPerSet = 5
	write := func(at time.Time) error {
		rows.Add(liveSets * rowsPerSet)
		return c.writeSets(spec, liveSets, rowsPerSet, at)
	}
	for minute := olderMinutes; minute > 0 && err == nil; minute-- {
		err = write(time.Now().Add(-time.Duration(minute) * time.Minute))
	}
	for end := time.Now().Add(fleetRuns); err == nil && time.Now().Before(end); time.Sleep(3 * time.Second) {
		reply, failure := summaryv1.NewClusterServiceClient(c.conn).ListUpstreams(c.ctx, &summaryv1.ListUpstreamsRequest{})
		if err = cmp.Or(failure, write(time.Now())); err == nil {
			lag = max(lag, reply.GetUpstreams()[0].GetLag().AsDuration())
		}
	}
	return lag, err
}

func (l *lab) syncOriginsTrial() error {
	gone := l.scaled(10_000)
	fewWrite, fewRead, err := l.afterOrigins(0)
	if err != nil {
		return err
	}
	write, read, err := l.afterOrigins(gone)
	if err != nil {
		return err
	}
	printRatio(syncOriginsName, fmt.Sprintf("a write, with %d origins that came and went against 10", gone), write, fewWrite, 1.5, formatSeconds)
	printRatio(syncOriginsName, "a read of the last hour", read, fewRead, 1.5, formatSeconds)
	return nil
}

// afterOrigins times a centre with ten live origins, and some that each had a few rows in the last month.
func (l *lab) afterOrigins(gone int) (write, read float64, err error) {
	const live, sets, calls = 10, 20, 501
	spec, now := withRollups(labelled(quantileSpec), time.Hour, day), time.Now()
	_, err = l.withSummaryd(func(centre *summaryd) error {
		var fleet errgroup.Group
		fleet.SetLimit(4)
		for i := range gone + live {
			at := now.Add(-time.Duration(i-gone) * time.Minute)
			if i < gone {
				at = now.Add(-2*time.Hour - 30*day/time.Duration(gone)*time.Duration(i))
			}
			fleet.Go(func() error {
				return l.withInnerEdge(centre, func(edge *client) error { return edge.writeSets(spec, sets, 1, at) })
			})
		}
		if err := cmp.Or(fleet.Wait(), centre.restart(), centre.verify(hasCount((gone+live)*sets))); err != nil {
			return err
		}
		lastHour := &summaryv1.QueryRequest{Name: summaryName, Selection: &summaryv1.Selection{Last: durationpb.New(time.Hour)}}
		writes, reads := make([]time.Duration, calls), make([]time.Duration, calls)
		for i := range calls {
			update := &summaryv1.UpdateRequest{Name: summaryName, Producer: "p", Offset: uint64(i), Batch: &summaryv1.Batch{
				Values: []float64{1}, Labels: []*summaryv1.LabelColumn{{Name: spec.GetLabels()[0], Values: []string{"/"}}},
			}}
			if writes[i], err = timed(func() error { _, err := centre.Update(l.ctx, update); return err }); err != nil {
				return err
			}
			reads[i], err = timed(func() error {
				reply, err := centre.Query(l.ctx, lastHour)
				result, missing := onlyResult(reply)
				return cmp.Or(err, missing, checkCount(result.GetCount(), live*sets+i+1))
			})
			if err != nil {
				return err
			}
		}
		write, read = medianOf(writes, time.Duration.Seconds), medianOf(reads, time.Duration.Seconds)
		return nil
	})
	return write, read, err
}
