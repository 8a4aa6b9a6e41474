package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	rowsPerCell   = 20
	minutesPerDay = 24 * 60
	p99           = 0.99
	// sparseStep is the minutes from one batch to the next, where a history is sparse.
	sparseStep = 15
)

// latencies is what histories draw on. It is so long that no block gains from a repeat.
var latencies = sync.OnceValue(func() []float64 { return newValues(1 << 20).rows })

// history is a batch for each minute, whose rows go round the label sets. Minutes count from firstTime.
type history struct {
	sets, minutes int
	// first is the minute that it starts at. It is sparse before the minute dense.
	first, dense int
}

func (h history) end() int { return h.first + h.minutes }

// batches returns those minutes of [from, to) that have a batch.
func (h history) batches(from, to int) (minutes []int) {
	for minute := from; minute < to; minute++ {
		if minute >= h.dense || minute%sparseStep == 0 {
			minutes = append(minutes, minute)
		}
	}
	return minutes
}

func (h history) cells() int { return h.sets * h.minutes }

func (h history) String() string { return fmt.Sprintf("%.3g M cells", float64(h.cells())/1e6) }

func host(set int) string { return fmt.Sprintf("h%06d", set) }

func startOf(minute int) time.Time { return firstTime.Add(time.Duration(minute) * time.Minute) }

func (h history) values(minute int) []float64 {
	rows := h.sets * rowsPerCell
	return latencies()[rand.New(rand.NewPCG(uint64(minute), 1)).IntN(len(latencies())-rows):][:rows]
}

// load creates a summary and sends it the history.
func (h history) load(c *client, name string) error {
	if err := c.create(name, byMinute(labelled(quantileSpec))); err != nil {
		return err
	}
	return h.send(c, name, h.first, h.end())
}

// send sends the minutes [from, to). The labels, which are most of the work, are encoded once.
func (h history) send(c *client, name string, from, to int) error {
	column := &summaryv1.LabelColumn{Name: labelName}
	for row := range h.sets * rowsPerCell {
		column.Values = append(column.Values, host(row%h.sets))
	}
	labels := protoreflect.RawFields(encode(&summaryv1.Batch{Labels: []*summaryv1.LabelColumn{column}}))
	minutes := h.batches(from, to)
	return c.streamEach(len(minutes), func(i int) encoded {
		minute := minutes[i]
		batch := &summaryv1.Batch{Values: h.values(minute), TimesUnixMs: []int64{startOf(minute).UnixMilli()}}
		batch.ProtoReflect().SetUnknown(labels)
		return encodeUpdate(name, batch)
	})
}

// readP99 asks for the p99 of each label set from a minute on, and returns how long the answer took.
func (h history) readP99(c *client, from int) (time.Duration, error) {
	return h.readP99Between(c, from, h.end())
}

// readP99Between is readP99 for the minutes [from, to). The history's end is asked for as an open one.
func (h history) readP99Between(c *client, from, to int) (time.Duration, error) {
	selection := &summaryv1.Selection{By: []string{labelName}, From: timestamppb.New(startOf(from))}
	if to != h.end() {
		selection.To = timestamppb.New(startOf(to))
	}
	start := time.Now()
	reply, err := c.Query(c.ctx, &summaryv1.QueryRequest{Name: summaryName, Selection: selection, Quantiles: []float64{p99}})
	elapsed := time.Since(start)
	if err != nil {
		return 0, err
	}
	return elapsed, h.checkP99(reply.GetResults(), h.batches(from, to))
}

// checkP99 checks that the truth is within each answer's bounds, and within 1% of its value. It counts
// the rows on either side, which is cheaper than sorting them.
func (h history) checkP99(results []*summaryv1.Result, minutes []int) error {
	if len(results) != h.sets {
		return fmt.Errorf("the answer has %d results; want %d", len(results), h.sets)
	}
	rows := len(minutes) * rowsPerCell
	low, high := make([]float64, h.sets), make([]float64, h.sets)
	for set, result := range results {
		if result.GetLabels()[labelName] != host(set) || len(result.GetQuantiles()) != 1 || result.GetCount() != uint64(rows) {
			return fmt.Errorf("result %d is %v; want one quantile of the %d rows of %s", set, result, rows, host(set))
		}
		answer := result.GetQuantiles()[0]
		low[set] = max(answer.GetLow(), answer.GetValue()/1.0101)
		high[set] = min(answer.GetHigh(), answer.GetValue()/0.9899)
	}
	below, above := make([]float64, h.sets), make([]float64, h.sets)
	for _, minute := range minutes {
		for row, value := range h.values(minute) {
			if set := row % h.sets; value < low[set] {
				below[set]++
			} else if value > high[set] {
				above[set]++
			}
		}
	}
	for set := range h.sets {
		if below[set] > p99*float64(rows)+1 || above[set] > (1-p99)*float64(rows)+1 {
			return fmt.Errorf("the p99 of %s is %g to %g, but of %d rows %g are below that and %g above", host(set), low[set], high[set], rows, below[set], above[set])
		}
	}
	return nil
}

// checkHeld checks that a summary has every row and cell, without reading them.
func (h history) checkHeld(c *client, name string) error {
	reply, err := c.GetSummary(c.ctx, &summaryv1.GetSummaryRequest{Name: name})
	summary := reply.GetSummary()
	return cmp.Or(err, checkCount(summary.GetCount(), h.cells()*rowsPerCell), checkNear("the number of cells", float64(summary.GetCells()), float64(h.cells()), 0))
}

func (c *client) remove(name string) error {
	_, err := c.DeleteSummary(c.ctx, &summaryv1.DeleteSummaryRequest{Name: name})
	return err
}

// writeRow adds one row to smallName, which it creates if need be.
func (c *client) writeRow() error {
	reply, err := c.Update(c.ctx, &summaryv1.UpdateRequest{Name: smallName, Spec: quantileSpec, Batch: &summaryv1.Batch{Values: []float64{1}}})
	return cmp.Or(err, checkCount(reply.GetAccepted(), 1))
}
