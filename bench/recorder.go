package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	goclient "github.com/summaryd/summaryd/client"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const recordingGoroutines = 8

func (l *lab) recorderComparisons() []comparison {
	data := sync.OnceValue(func() values { return newValues(l.scaled(streamBatches) * batchRows) })
	plain := func() feed { return data().feed() }
	toStream := func(name string, spec *summaryv1.Spec, rows source) comparison {
		ours := func() (sample, error) {
			run, err := l.record(spec, rows(), goclient.RecorderOptions{})
			return rate(run.rows, run.flushed, run.serverCPU), err
		}
		return comparison{name: name, ours: ours, against: "`UpdateStream`, encoded beforehand", peer: l.streamSide(spec, rows), target: 0.5}
	}
	return []comparison{
		toStream("client/quantile", quantileSpec, plain),
		toStream("client/labels", byMinute(labelled(quantileSpec)), func() feed { return plain().withLabels(labelSets) }),
	}
}

func (l *lab) recorderTrials() []trial {
	const name = "client/record"
	return []trial{{names: []string{name}, run: func() error {
		rows := newValues(l.scaled(streamBatches) * batchRows).feed().withLabels(labelSets)
		var allocations float64
		seconds, err := l.median(func() (time.Duration, error) {
			// With room for all the rows, no call waits for the server.
			run, err := l.record(byMinute(labelled(quantileSpec)), rows, goclient.RecorderOptions{MaxBytes: 1 << 40})
			allocations = max(allocations, float64(run.allocations)/float64(run.rows))
			return run.recorded / time.Duration(run.rows), err
		})
		if err != nil {
			return err
		}
		printFigure(name, "a row with a label and a time, from 8 goroutines", seconds*1e9, 150, func(ns float64) string { return fmt.Sprintf("%.0f ns", ns) })
		printFigure(name, "allocations a row, with the sending of its batch", allocations, 0.01, func(n float64) string { return fmt.Sprintf("%.2g", n) })
		return nil
	}}}
}

// recording is one run of a recorder.
type recording struct {
	rows int
	// recorded is the time until the last call returned, and flushed until the last acknowledgement.
	recorded, flushed, serverCPU time.Duration
	allocations                  uint64
}

func (l *lab) record(spec *summaryv1.Spec, rows feed, options goclient.RecorderOptions) (run recording, err error) {
	run.rows = len(rows.batches) * batchRows
	run.serverCPU, err = l.withSummary(spec, func(s *summaryd) error {
		c, err := goclient.Dial(s.addr, goclient.Options{})
		if err != nil {
			return err
		}
		recorder, err := c.Recorder(l.ctx, summaryName, options)
		if err != nil {
			return errors.Join(err, c.Close(l.ctx))
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		start := time.Now()
		var calling sync.WaitGroup
		for batches := range slices.Chunk(rows.batches, len(rows.batches)/recordingGoroutines+1) {
			calling.Go(func() { l.recordEach(recorder, batches) })
		}
		calling.Wait()
		run.recorded = time.Since(start)
		err = recorder.Flush(l.ctx)
		run.flushed = time.Since(start)
		runtime.ReadMemStats(&after)
		run.allocations = after.Mallocs - before.Mallocs
		return errors.Join(err, c.Close(l.ctx), s.verify(rows.check))
	})
	return run, err
}

// recordEach leaves a failure to the check of the count.
func (l *lab) recordEach(recorder *goclient.Recorder, batches []*summaryv1.Batch) {
	for _, batch := range batches {
		for row, value := range batch.GetValues() {
			if labels := batch.GetLabels(); labels != nil {
				_ = recorder.Value(l.ctx, value, labels[0].GetValues()[row])
			} else {
				_ = recorder.Value(l.ctx, value)
			}
		}
	}
}
